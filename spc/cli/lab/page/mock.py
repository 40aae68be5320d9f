"""The mock's scene, and the sliders for its flaws."""

from pathlib import Path

from nicegui import run, ui

from drivers.bench.settings import PRESETS
from spc import scenes
from spc.cli.lab import pictures
from spc.cli.lab.choices import MOCK
from spc.cli.lab.folder import SCENE_SUFFIXES
from spc.cli.lab.page import parts
from spc.cli.lab.state import Lab
from spc.scenes.named import BUILT_IN

_SIDES = (16, 32, 64, 128, 256, 512)
_FLAWS = {
    "blur": ("Blur, in pixels", 3, 0.05),
    "falloff": ("Uneven light", 0.9, 0.05),
    "read_noise": ("Read noise, in pixels of light", 10, 0.05),
    "ambient": ("Room light, in pixels of light", 100, 0.5),
    "drift": ("Drift of the lamp", 0.5, 0.005),
    "nonlinearity": ("Nonlinearity", 0.5, 0.01),
    "lag": ("Lag, in exposures", 8, 1),
    "edge_loss": ("Loss at the mirrors' borders", 0.3, 0.01),
    "spikes": ("Share of spikes", 0.02, 0.001),
}
"""By the name of its setting, each slider's label, top and step."""


class MockControls:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._choices = lab, (choices := lab.choices)
        with parts.box("lab-stack").bind_visibility_from(choices, "rig", value=MOCK):
            with ui.row(wrap=False).classes("full-width items-start"):
                with parts.box("lab-stack"):
                    self._scene = parts.select("Scene", self._scenes()).bind_value(choices, "scene")
                    side = parts.select("Longest side", {side: f"{side} pixels" for side in _SIDES})
                    colour = ui.checkbox("Keep a photograph's colours").props("dense")
                self._preview = parts.Picture("The scene", "lab-pixels lab-scene")
            parts.upload(lab.folder, "a picture of your own", SCENE_SUFFIXES, self._use)
            preset = parts.select("Bench", list(PRESETS)).bind_value(choices, "preset")
            with parts.box("lab-sliders"):
                self._sliders = {name: self._slider(name, *slider) for name, slider in _FLAWS.items()}
        preset.on_value_change(self._reset_flaws)
        for field in self._scene, side.bind_value(choices, "side"), colour.bind_value(choices, "colour"):
            field.on_value_change(self._show_scene)
        ui.timer(0, self._show_scene, once=True)

    def refresh(self) -> None:
        parts.offer(self._scene, self._scenes())

    def _scenes(self) -> dict[str, str]:
        files = self._lab.folder.files(SCENE_SUFFIXES, uploads=True)
        return parts.named(
            [*BUILT_IN[::-1], *(name for name in files if not name.startswith("calibration-"))]
        )

    def _use(self, name: str) -> None:
        self.refresh()
        self._scene.value = name

    def _slider(self, name: str, label: str, top: float, step: float) -> ui.slider:
        size = self._choices.flaws.get(name, getattr(PRESETS[self._choices.preset], name))
        with parts.box("q-px-sm"):
            caption = parts.hint()
            slider = ui.slider(min=0, max=top, step=step, value=size).props(f'dense aria-label="{label}"')
        caption.bind_text_from(slider, "value", lambda size: f"{label}: {size:g}")
        slider.on_value_change(lambda event: self._choices.flaws.update({name: event.value}))
        return slider.on("change", self._lab.bench.realign)

    def _reset_flaws(self) -> None:
        for name, slider in self._sliders.items():
            slider.value = getattr(PRESETS[self._choices.preset], name)
        self._lab.bench.realign()

    async def _show_scene(self) -> None:
        if self._choices.rig != MOCK:
            return
        self._preview.show(None)
        mock = self._lab.experiments.checked(self._choices.set_up(self._lab.experiments)).rig
        if isinstance(mock.scene, Path):
            scene = await run.io_bound(scenes.load, mock.scene, mock.shape, mock.colour)
        else:
            scene = mock.scene.draw(mock.shape)
        self._preview.show(pictures.data_url(pictures.png(scene, 128)))
        self._lab.bench.realign()
