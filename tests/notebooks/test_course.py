"""The notebooks run, their exercises and solutions work, and the committed outputs can be shown."""

import re

import course
import nbformat
import pytest
from sitting import sitting, text_of

from visualize.cli import commands
from visualize.exercises.marking import EXERCISES

each_notebook = pytest.mark.parametrize("number", range(1, 9))


def committed(number):
    return course.read(course.NOTEBOOKS[number - 1])


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def exercises(number):
    return sorted(name for name in EXERCISES if name.startswith(f"{number}."))


def test_there_are_eight_in_order():
    assert [path.name[:3] for path in course.NOTEBOOKS] == [f"0{n}_" for n in range(1, 9)]


@each_notebook
def test_it_runs_without_a_warning(number):
    run = sitting(number)
    outputs = [out for cell in run.cells + run.solved for out in cell.outputs]
    assert [out.text for out in outputs if out.get("name") == "stderr"] == []


@each_notebook
def test_its_exercises_are_not_done_yet(number):
    shown = "\n".join(map(text_of, sitting(number).cells))
    verdicts = re.findall(r"Exercise (\d\.\d): ([a-z ]+)", shown)
    assert len(verdicts) >= 3
    assert verdicts == [(name, "not done yet") for name in exercises(number)]


@each_notebook
def test_its_solutions_are_right(number):
    verdicts = [text_of(cell) for cell in sitting(number).solved]
    assert verdicts == [f"Exercise {name}: right." for name in exercises(number)]


@each_notebook
def test_the_committed_outputs_are_those_of_one_whole_run(number):
    def kinds(cells):
        return [[sorted(out.get("data", ["printed"])) for out in cell.outputs] for cell in cells]

    cells = code_cells(committed(number))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert kinds(cells) == kinds(sitting(number).cells), "Run: python tests/helpers/course.py"


@each_notebook
def test_the_committed_outputs_show_untrusted_and_name_no_file(number):
    notebook = committed(number)
    nbformat.validate(notebook)
    assert course.NOTEBOOKS[number - 1].stat().st_size < 600_000
    for cell in code_cells(notebook):
        assert not re.search(r"(?<![\w)])/\w+/|[A-Z]:\\|\.py\b|<Axes| at 0x", text_of(cell))
        for data in (out.get("data", {}) for out in cell.outputs):
            assert set(data) <= {"text/plain", "text/html", "text/latex", "image/png"}
            html = data.get("text/html", "")
            assert "<svg" not in html
            assert "<iframe" not in html or '<img src="data:image/' in html


@each_notebook
def test_it_opens_with_its_aims_and_its_links_lead_somewhere(number):
    prose = [cell.source for cell in committed(number).cells if cell.cell_type == "markdown"]
    assert prose[0].startswith(f"# {number}. ")
    assert "you will be able to" in prose[0]
    links = re.findall(r"\]\((.+?)\)", "\n".join(prose))
    assert f"solutions/{course.NOTEBOOKS[number - 1].stem}.md" in links
    assert all((course.FOLDER / link).is_file() for link in links)


def test_the_syllabus_table_names_real_sections():
    page = (course.FOLDER.parent / "docs" / "course.md").read_text(encoding="utf-8")
    places = re.findall(r"\| (\d) \| ([^|]+) \|$", page, flags=re.MULTILINE)
    assert len(places) > 25
    for number, sections in places:
        prose = "\n".join(cell.source for cell in committed(int(number)).cells)
        assert set(sections.split("; ")) <= set(re.findall(r"^## (.+)", prose, flags=re.MULTILINE))


def test_the_command_copies_the_real_course_and_nothing_else(tmp_path):
    assert commands.main(["notebooks", str(tmp_path)]) == 0
    names = [path.name for path in course.NOTEBOOKS]
    names += [f"solutions/{path.stem}.md" for path in course.NOTEBOOKS]
    copies = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sorted(path.relative_to(tmp_path).as_posix() for path in copies) == names
    assert all((tmp_path / n).read_bytes() == (course.FOLDER / n).read_bytes() for n in names)
