import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.slow
def test_an_answer_is_folded_and_an_error_or_the_next_cell_is_not():
    sources = [
        "from opsbook import explore\nexplore.fold_answer()\nprint('1 < 2')\n6 * 7",
        "print('in view')\n5",
        "explore.fold_answer()\n1 / 0",
        "print('in view')\n5",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    NotebookClient(notebook, allow_errors=True, coalesce_streams=True).execute()
    answer, after_answer, failed, after_failure = (cell.outputs for cell in notebook.cells)
    assert [output.data["text/plain"] for output in answer] == ["1 < 2\n42"]
    assert answer[0].data["text/html"].endswith("</summary><pre>1 &lt; 2</pre><pre>42</pre></details>")
    assert failed[0].ename == "ZeroDivisionError"
    for printed, value in (after_answer, after_failure):
        assert (printed.text, value.data["text/plain"]) == ("in view\n", "5")
