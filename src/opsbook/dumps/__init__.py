"""Judging an output, and naming its mistake. The data goes one way, and `checking.py` leads it:

compare: `comparing`, `verdicts`; locate: `location`; explain: `diagnosis`, `matching`, `symptoms`; report: `report`.
"""
