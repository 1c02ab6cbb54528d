"""Training in a real notebook kernel: its Stop button, and its progress bar."""

import pytest
from jupyter_client.manager import start_new_kernel

pytestmark = pytest.mark.slow

SETUP = """
import nn
models, begun = [nn.MLP(1, [4, 1], seed=i) for i in range(3)], []
def train(model, epochs, **options):
    sgd = nn.SGD(model.parameters())
    return nn.fit(model, [0, 1], [1, 0], loss=nn.mse, optimizer=sgd, epochs=epochs, **options)
"""


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    client.execute_interactive(SETUP, timeout=120)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_stop_ends_a_cell_with_several_fits(kernel, engine):
    manager, client = kernel
    cell = f"""
begun.clear()
for model in models:
    begun.append(model)
    train(model, 10**12, engine={engine!r}, progress=True)
"""

    def press_stop_once_the_bar_shows(message):
        if message["msg_type"] == "display_data":
            manager.interrupt_kernel()

    reply = client.execute_interactive(cell, output_hook=press_stop_once_the_bar_shows, timeout=300)
    assert reply["content"]["ename"] == "Interrupted"
    reply = client.execute_interactive("", user_expressions={"n": "len(begun)"}, timeout=60)
    assert reply["content"]["user_expressions"]["n"]["data"]["text/plain"] == "1"


def test_the_progress_bar_is_one_native_element(kernel):
    messages = []
    kernel[1].execute_interactive(
        "train(models[1], 3, progress=True);", output_hook=messages.append, timeout=120
    )
    kinds = [message["msg_type"] for message in messages]
    assert (kinds.count("display_data"), kinds.count("stream")) == (1, 0)
    *_, last = (m for m in messages if m["msg_type"] == "update_display_data")
    assert '<progress value="3" max="3"' in last["content"]["data"]["text/html"]
