"""A panel's face in JupyterLab: ipywidgets. An answer is only ever shown beside the values that it is for."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import ipywidgets

from ..ops.declaration import Interface
from ..ops.own_functions import own_function
from ..ops.params import Param
from ..search.curves import Slider
from ..search.links import STATIC_SITE
from ..text.spelling import parse_choice, typed
from . import numeric, planning
from .background import Job
from .controls import control_for, is_being_changed_by_the_reader, restyle, set_visible, with_line_numbers
from .forms import form
from .kernels import WIDGET_VIEW, this_kernel
from .panels import Answer, answers, has_buttons, laid_out, notice, run_buttons

PANELS = planning.PANELS | numeric.PANELS
_IN_LAB = "<p><i>In JupyterLab, this has a control for each parameter of the function.</i></p>"
_TYPING_PAUSE_SECONDS = 0.5
_QUICK_SECONDS = 0.2  # an answer that comes sooner replaces the last one directly, with no flicker
# Once its kernel has ended, a panel's controls could still be changed, beside an answer that stays.
_WITHOUT_A_KERNEL = """<style>
.opsbook-widget:not(.jupyter-widgets-disconnected) .opsbook-dead { display: none; }
.opsbook-widget.jupyter-widgets-disconnected > :not(:first-child) { display: none; }
</style><p class="opsbook-dead"><b>Run the chapter to start this panel.</b> Its kernel has ended.</p>"""


def _introduction(declared: Interface) -> Any:
    about = declared.about
    return ipywidgets.HTML(f'<div style="line-height:1.4;max-width:860px">{escape(about)}</div>{_WITHOUT_A_KERNEL}')


class PanelWidget(ipywidgets.VBox):  # type: ignore[misc]
    """What a reader changes is answered in the background. What a cell's code changes is answered at once."""

    def __init__(self, declared: Interface, values: Mapping[str, str]) -> None:
        self._declared = declared
        self._start = values
        self._job: Job | None = None
        self._latest: Answer | None = None  # for the present values
        self._slider_is_for: dict[str, str] | None = None  # the values besides the tile
        self._setting_slider = False

        self.controls = {param.name: control_for(param, values[param.name]) for param in declared.params}
        self.slider = ipywidgets.IntSlider(readout=False, layout={"width": "98%", "display": "none"})
        self.progress = ipywidgets.FloatProgress(max=1, layout={"flex": "1", "visibility": "hidden"})
        self.buttons = self._buttons()
        self._button_row = ipywidgets.HBox([*self.buttons.values(), self.progress], layout={"width": "98%"})
        # An Output widget's content would reach nbval as cell output.
        self.curve = ipywidgets.HTML()
        self.result = ipywidgets.HTML()
        parts = [*self._control_rows(), self.slider, self._button_row, self.curve, self.result]
        super().__init__([_introduction(declared), *parts])
        self.add_class("opsbook-widget")

        for control in self.controls.values():
            control.observe(self._changed, "value")
        self.slider.observe(self._slid, "value")
        self._answer_now()

    # Its parts

    def _buttons(self) -> dict[str, Any]:
        def button(label: str, act: Callable[[], None]) -> Any:
            made = ipywidgets.Button(description=label, layout={"width": "110px"})
            made.on_click(lambda clicked: act())
            return made

        buttons = {}
        for action, label in run_buttons(self._declared).items():
            buttons[label] = button(label, partial(self._answer_in_background, hunting=action == "hunt"))
        return buttons | {"Stop": button("Stop", self._stop)}

    def _row_of(self, params: Sequence[Param]) -> Any:
        children = []
        for param in params:
            control = self.controls[param.name]
            is_python = param.kind == "code" and param.name == "code"
            children.append(with_line_numbers(control) if is_python else control)
        return ipywidgets.Box(children, layout={"flex_flow": "row wrap"})

    def _control_rows(self) -> list[Any]:
        in_view, folded = laid_out(self._declared, self._start)
        if not folded:
            return [self._row_of(in_view)]
        title = f"More: {', '.join(param.name for param in folded)}"
        return [self._row_of(in_view), ipywidgets.Accordion([self._row_of(folded)], titles=[title])]

    def _values(self) -> dict[str, str]:
        return {name: control.value for name, control in self.controls.items()}

    # Answering

    def _slid(self, change: Mapping[str, Any]) -> None:
        if not self._setting_slider:
            self.controls["tile"].value = str(change["new"])

    def _changed(self, change: Mapping[str, Any]) -> None:
        control = change["owner"]
        slid = is_being_changed_by_the_reader(self.slider)
        if not (slid or is_being_changed_by_the_reader(control)):
            self._answer_now()
            return
        costly = has_buttons(self._declared) or self._declared.prerendered
        typing = not isinstance(control, ipywidgets.Dropdown)
        self._answer_in_background(pause=_TYPING_PAUSE_SECONDS if costly and typing else 0)

    def _begin(self) -> None:
        if self._job:
            self._job.stop()
        self._latest = None
        for name, control in self.controls.items():
            restyle(control, changed=control.value != self._start[name])

    def _answer_now(self) -> None:
        self._begin()
        try:
            for answer in answers(self._declared, self._values()):
                self._show(answer)
        except BaseException:  # such as the kernel's interrupt
            self._show_stopped()
            raise

    def _answer_in_background(self, *, hunting: bool = False, pause: float = 0) -> None:
        self._begin()
        job = Job(
            _never_raising(answers(self._declared, self._values(), hunting=hunting)), self._show, pause, self._job
        )
        self._job = job
        if not pause:
            job.wait(_QUICK_SECONDS)
        with job.lock:
            if self._latest is None:
                self._show_no_answer("Working", "the answer for these values is on its way.")
                self._show_buttons(done=0)

    def _stop(self) -> None:
        if self._job:
            self._job.stop()
        self._show_stopped()

    # Showing

    def _show(self, answer: Answer) -> None:
        self._latest = answer
        self.result.value = answer.result
        self.curve.value = answer.curve.html if answer.curve else ""
        self._show_slider(answer.curve.slider if answer.curve else None)
        self._show_buttons(answer.done)

    def _show_no_answer(self, label: str, sentence: str) -> None:
        self.result.value = notice(label, sentence, "note")
        self.curve.value = ""

    def _show_stopped(self) -> None:
        if self._latest is None:
            self._show_no_answer("Stopped", "there is no answer for these values.")
        elif self._latest.done is not None:
            self.result.value = notice("Stopped", "this is what it had found so far.", "note") + self._latest.result
        self._show_buttons(done=None, stopped=True)

    def _show_buttons(self, done: float | None, stopped: bool = False) -> None:
        working = done is not None
        self.progress.value = done or 0
        self.progress.layout.visibility = "visible" if done else "hidden"
        self.buttons["Stop"].disabled = not working
        set_visible(self._button_row, has_buttons(self._declared) or working or stopped)

    def _show_slider(self, scale: Slider | None) -> None:
        others = {name: value for name, value in self._values().items() if name != "tile"}
        if scale:
            self._slider_is_for = others
            self._setting_slider = True
            with self.slider.hold_trait_notifications():
                self.slider.min = self.slider.step = scale.step
                self.slider.max = scale.top
                self.slider.value = scale.value
            self._setting_slider = False
        # It stays for a tile that has no plot, so that the reader can slide back.
        set_visible(self.slider, self._slider_is_for == others)

    def __repr__(self) -> str:
        return f"<What if: {self._declared.title}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        bundle[WIDGET_VIEW]["kernel"] = this_kernel()
        if not os.environ.get(STATIC_SITE):
            return bundle
        if PANELS.get(self._declared.name) is self._declared:
            return bundle | {"text/html": form(self._declared, self._values())}
        return bundle | {"text/html": _IN_LAB + self.result.value}


def _never_raising(coming: Iterator[Answer]) -> Iterator[Answer]:
    """JupyterLab would show nothing of an exception in the background."""
    try:
        yield from coming
    except Exception as error:
        yield Answer(notice("Error", f"{type(error).__name__}: {error}", "error"), ok=False)


def panel(name: str | Callable[..., Any], **start: Any) -> PanelWidget:
    """A what-if widget. Keyword arguments are its controls' first values.

    ``name`` is an operator's for its tiling, and with ``_error`` after it for its error plot. The others are
    ``sweep``, ``hunt``, ``tune``, ``cases``, ``promote``, ``infer_shape``, ``explain``, ``budget``, ``dry_run``,
    ``cast`` and ``first_look``. Or give any function that returns a ``Plan``, such as a dry run: its signature
    makes the controls.
    """
    declared = own_function(name) if callable(name) else PANELS[parse_choice("the panel", name, PANELS)]
    if unknown := start.keys() - declared.examples:
        controls = ", ".join(declared.examples)
        raise ValueError(f"the panel {declared.name} has no control {min(unknown)!r}; it has {controls}")
    return PanelWidget(declared, declared.examples | {key: typed(value) for key, value in start.items()})
