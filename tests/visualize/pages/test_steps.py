import pytest
from pictured import box, boxes, labels, lecture_neuron, long_chain, text, wires
from pypdf import PdfReader

from autograd_core import Value
from visualize import draw, steps


def test_forward_a_node_at_a_time_then_backward_an_edge_at_a_time():
    stepper = steps(lecture_neuron())
    frames = stepper.frames
    assert len(frames) == len(stepper) == 1 + 5 + 1 + 7 + 1
    assert [len(box(frame, "a").lines) for frame in frames] == [1] * 4 + [2] * 3 + [3] * 8
    assert [len(labels(frame)) for frame in frames] == [0] * 7 + [1, 2, 3, 4, 5, 6, 7, 7]
    assert stepper.captions[4] == "a = σ(z) = σ(−0.75) ≈ 0.321."
    assert "a(1 − a) ≈ 0.218, so z gets −3.12 × 0.218 ≈ −0.679" in stepper.captions[8]
    assert stepper.captions[8] in text(frames[8])
    assert [wire.lines for wire in wires(frames[8]) if "lit" in wire.classes] == [["−3.12 × 0.218"]]


def test_the_layout_is_fixed_and_ends_as_the_backward_view():
    loss = lecture_neuron()
    frames = steps(loss).frames
    assert len({(frame.size, *(b.bounds for b in boxes(frame))) for frame in frames}) == 1
    assert [b.lines for b in boxes(frames[-1])] == [b.lines for b in boxes(draw(loss))]


def test_a_sum_builds_up_at_a_fork():
    x = Value(3, "x")
    h = (x * x).named("h")
    seen = dict.fromkeys(tuple(box(frame, "h").lines[2:]) for frame in steps(h * h + h).frames)
    assert list(seen) == [
        (),
        ("grad 1", "so far"),
        ("grad 10", "so far"),
        ("grad 19", "= 1 + 9 + 9"),
    ]


def test_graphs_with_little_to_tell():
    assert len(steps(Value(1, "x")).frames) == 3
    assert "none flows back" in steps(Value(1, requires_grad=False) * 2).captions[-1]


def test_saving(tmp_path):
    stepper = steps(Value(3, "θ").exp())
    assert stepper.save(tmp_path / "s.html").read_text(encoding="utf-8") == stepper.html
    assert "<animate " in stepper.save(tmp_path / "s.svg").read_text(encoding="utf-8")
    paths = stepper.save_frames(tmp_path / "step.png")
    assert [path.name for path in paths] == [f"step-0{i}.png" for i in range(1, 6)]
    assert len({path.read_bytes() for path in paths}) == 5
    with pytest.raises(ValueError, match=r"\.html, \.svg"):
        stepper.save(tmp_path / "s.gif")


@pytest.mark.parametrize("root", [lecture_neuron(), long_chain(12)], ids=["whole", "close-up"])
def test_a_slide_for_each_step(root, tmp_path):
    stepper = steps(root)
    slides = PdfReader(stepper.save(tmp_path / "steps.pdf")).pages
    assert [(slide.mediabox.width, slide.mediabox.height) for slide in slides] == [
        (960, 540)
    ] * len(stepper)
    for slide, caption, frame in zip(slides, stepper.captions, stepper.frames, strict=True):
        written = []

        def note(words, page, line, _, size, written=written):
            if words.strip():
                x, y = (line[4] * page[i] + line[5] * page[2 + i] + page[4 + i] for i in (0, 1))
                written.append((words, abs(size * line[0] * page[0]), 0 <= x < 960 and 0 < y < 540))

        slide.extract_text(visitor_text=note)
        assert min(size for _, size, _ in written) >= 10.99
        visible = "".join("".join(words.split()) for words, _, inside in written if inside)
        lit = [b.lines[0] for b in boxes(frame) if "lit" in b.classes]
        assert all("".join(words.split()) in visible for words in (caption, *lit))
