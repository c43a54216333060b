"""The case-list panel's file, as a reader gets it in Chromium."""

import pytest
from browsing import enter, panel, result

from opsbook import cases

pytestmark = pytest.mark.slow


def test_the_new_cases_can_be_downloaded(site, page):
    page.goto(f"{site}book/cases.html")
    form = panel(page, "cases")
    result(form)
    enter(form, fill="true")
    with page.expect_download(timeout=180_000) as started:
        form.get_by_role("link", name="Download new_cases.csv").click(timeout=180_000)
    assert started.value.suggested_filename == "new_cases.csv"
    review = cases.review(cases.read(started.value.path()))
    assert review.ok
    assert not {"int32", "int8", "uint8"} & set(review.missed["selu_grad"])
    assert page.problems == []
