"""Generated stand-ins for the reference material, with its file names, layouts and faults."""

import numpy as np
import pywt
import skimage.data
from PIL import Image
from scipy.io import savemat
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter


def write(folder):
    writers = {"inputs": lab_files, "data/car": whole_basis, "data/blocks": blocks}
    for name, writer in (writers | {"data/screen": light_sensor, "data/haar": pyramid}).items():
        (folder / name).mkdir(parents=True)
        writer(folder / name, np.random.default_rng(5))


def lab_files(folder, random):
    scene = np.full((8, 12), 0.15)
    scene[1:7, 2:4] = scene[5:7, 2:10] = 0.9
    masks, others = random.integers(0, 2, (2, 320, 96))

    def read(masks, gain=1):
        return gain * (masks @ scene.ravel()) + 3 + random.normal(0, 0.01, 320)

    clean, index = read(masks), np.arange(320)
    tables = {
        "scene": scene,
        "patterns": masks,
        "clean": clean,
        "watts": 1e-9 * clean,
        "short": clean[:313],
        "late": np.append(3, clean[:-1]),
        "inverted": read(1 - masks),
        "dropout": read(masks, (index < 140) | (index >= 152)),
        "drift": read(masks, 1 - 0.1 * index / 320),
        "unrelated": read(others),
    }
    for name, table in tables.items():
        np.savetxt(folder / f"{name}.csv", table, "%.7g", ",")
    rows = "".join(f"{number};{value:.5f}\r\n".replace(".", ",") for number, value in enumerate(clean, 1))
    (folder / "spreadsheet.csv").write_bytes(f"Größe\r\n\r\nNr.;U (V)\r\n{rows}".encode("utf-8-sig"))
    (folder / "repr.txt").write_text("\n".join(map(repr, clean)))
    np.save(
        folder / "pairs-uint16.npy", np.rint(100 * np.column_stack([clean, read(1 - masks)])).astype("u2")
    )


def whole_basis(folder, random):
    scene, rows = (
        gaussian_filter(skimage.data.horse()[4:324, 40:360] == 0, 12, output=float)[::10, ::10],
        hadamard(1024),
    )
    counts = np.rint(100 * rows @ scene.ravel() + random.normal(0, 10, 1024))
    savemat(
        folder / "Car_boat_roi_201_data.mat", {"data": counts[None].astype("i4"), "vecs": rows.astype("i4")}
    )
    np.save(folder / "reference.npy", scene)


def blocks(folder, random):
    """The 64 blocks under the picture, and one in the far corner of the mosaic."""
    picture = gaussian_filter(skimage.data.camera(), 3)[:396, 58:454].repeat(2, 0).repeat(2, 1)[::3, ::3]
    turned = np.zeros((36 * 33, 24 * 33))
    turned[198:462, 297:561] = picture / 255
    mosaic = np.rot90(turned, -1).reshape(24, 33, 36, 33)
    rows, columns = np.append(np.nonzero(mosaic.any(axis=(1, 3))), [[0], [35]], axis=1)
    phi = random.normal(0, 1 / 33, (109, 1089))
    values = mosaic[rows, :, columns].swapaxes(1, 2).reshape(-1, 1089) @ phi.T
    savemat(folder / "phi_0_10_1089.mat", {"phi": phi})
    savemat(
        folder / "cameraman_cs_meas_0_10.mat", {"cs_meas_0_10": values + random.normal(0, 1e-3, values.shape)}
    )
    for axis, places in (("x", columns + 1), ("y", 24 - rows)):
        savemat(folder / f"{axis}_blk_ind.mat", {f"{axis}_blk_ind": places})
    Image.fromarray(picture).save(folder / "reference.png")


def light_sensor(folder, random):
    """Walsh pairs row by row, ten samples each with a black screen between, and other light around them."""
    scene = gaussian_filter(skimage.data.horse()[4:324, 40:360] == 0, 12, output=float)[::10, ::10]
    walsh = np.array(sorted(hadamard(32), key=lambda row: np.count_nonzero(np.diff(row))))
    signed = (walsh @ scene @ walsh.T).ravel("F")
    light = np.column_stack([signed[0] + signed, signed[0] - signed]).ravel() * 140 / signed[0]
    run = np.outer(light, [0.3, 1, 1, 1, 1, 1, 0.6, 0, 0, 0]).ravel()
    trace = np.concatenate(
        [np.repeat([40, 60, 40, 0], [900, 700, 730, 50]), run, np.repeat([0, 60], [25, 200])]
    )
    table = np.column_stack([np.rint(trace + random.normal(0, 0.3, len(trace))), 50 * np.arange(len(trace))])
    np.savetxt(
        folder / "touch-mannequin32x32_22cm_20fps_317.csv", table, "%d", ",", header="LIGHT,ms", comments=""
    )
    savemat(folder / "touch-mannequin32x32_22cm_20fps_317.mat", {"meas": light[0::2] - light[1::2]})
    np.save(folder / "mannequin-reference.npy", scene)


def pyramid(folder, random):
    scene = skimage.data.camera().reshape(64, 8, 64, 8).mean(axis=(1, 3))
    coarse, *levels = pywt.wavedec2(scene, "haar", level=4)
    rising = [(-down, -across, both) for down, across, both in levels]
    coefficients = pywt.coeffs_to_array([coarse, *rising])[0] + random.normal(0, 1, scene.shape)
    coefficients[32:] = coefficients[:, 32:] = 0
    savemat(folder / "Jaszczak_Haar_4_128x128.mat", {"W": coefficients, "F": scene})
    np.save(folder / "reference.npy", scene.reshape(32, 2, 32, 2).mean(axis=(1, 3)).repeat(2, 0).repeat(2, 1))
