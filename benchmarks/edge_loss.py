"""python -m benchmarks.edge_loss: Auto against multilevel pairs, where fine masks lose light."""

import numpy as np
import skimage.data
from skimage.transform import resize

import spc
from drivers import MockRig
from spc._support.parallel import run_each
from spc.plans import Auto, Hadamard

BENCHES = {
    "None": {},
    **{f"{loss:.1%} at the borders": {"edge_loss": loss} for loss in (0.003, 0.02, 0.05, 0.1, 0.5)},
    **{f"Wave optics, pupil {pupil}": {"pupil": pupil, "phase": 0.5} for pupil in (8, 3, 1, 0.5)},
    **{f"Projector, blur {blur}": {"mask_blur": blur, "gamma": 2.2} for blur in (0.25, 0.4, 0.8)},
}
SIDES, PHOTOGRAPHS = (32, 64, 128, 256), ("camera", "coins", "text")


def lead(case):
    """Auto's PSNR less that of as many exposures of pairs, each after the best gain."""
    bench, side, name = case
    scene, scores = resize(getattr(skimage.data, name)(), (side, side)), []
    exposures = round(scene.size * (0.3 if side < 128 else 0.15))
    for plan in Auto(exposures), Hadamard(exposures // 2, "multilevel"):
        rig = MockRig(scene, bench={"white": 1, "read_noise": 0.1} | BENCHES[bench])
        image = spc.reconstruct(spc.capture(rig, plan)).image
        scores.append(
            -10 * np.log10(np.mean((image * np.vdot(image, scene) / np.vdot(image, image) - scene) ** 2))
        )
    return scores[0] - scores[1]


def main():
    print("| Loss | " + " | ".join(f"{side}x{side}" for side in SIDES) + " |")
    for bench in BENCHES:
        cases = [(bench, side, name) for side in SIDES for name in PHOTOGRAPHS]
        leads = np.reshape(list(run_each(lead, cases)), (len(SIDES), -1))
        print(
            f"| {bench} | " + " | ".join(f"{row.mean():.1f} ({row.min():.1f})" for row in leads) + " |",
            flush=True,
        )


if __name__ == "__main__":
    main()
