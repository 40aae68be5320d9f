"""From the first account of the readings to the last, in which every accepted correction has been made."""

from dataclasses import dataclass, field, replace

import numpy as np

from spc.core.coloured_noise import ColouredNoise
from spc.core.measurements import Measurements
from spc.core.result import Finding
from spc.reconstruction.judge import channels, edge_loss, levels, outliers, search
from spc.reconstruction.judge.case import EDGE_LOSS, Case
from spc.reconstruction.judge.colour import Residuals, Spectrum
from spc.reconstruction.judge.fitting import light_of
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.pictures import Pictures
from spc.reconstruction.judge.regression import Flags, Floats, median, spread
from spc.reconstruction.judge.scans import tones

_BLURRING_LOSS = 0.35
_MOST_DOUBTFUL = 0.2
"""The share of the detail that may come from what could as well be a fault."""


@dataclass(frozen=True, eq=False)
class Mended:
    """An account whose readings are light, with what decoders and the verdict still need to know.

    drifts:    shaped (readings, terms): what was subtracted only as far as the stand-in could tell.
    coloured:  noise that decoders are to whiten, with `removed` for every reading.
    white:     the standard deviation of a value's noise after coloured noise was taken out, in the mixture.
    lossy:     pair sums may differ by what the model of edge loss lacks, and so are no measure of noise.
    """

    case: Case
    pictures: Pictures = field(default_factory=Pictures)
    drifts: Floats | None = None
    coloured: ColouredNoise | None = None
    white: float | None = None
    doubt: str | None = None
    lossy: bool = False

    def described(self, measurements: Measurements) -> Measurements:
        """The measurements of this account's light, with what is still open about them."""
        case = self.case
        if self.drifts is not None:
            measurements = replace(measurements, trends=case.values_of(self.drifts)[case.usable])
        if self.coloured is not None:
            coloured = replace(
                self.coloured,
                times=case.places[0, case.usable],
                removed=case.values_of(self.coloured.removed)[case.usable],
            )
            return replace(measurements, coloured=coloured, noise=None, noise_samples=None)
        if self.white is not None and len(case.mixture) == 1:
            return replace(
                measurements, noise=np.full_like(measurements.values, self.white / abs(case.mixture[0]))
            )
        if self.lossy and case.replicates.summed.all():
            return replace(measurements, noise=None, noise_samples=None)
        return measurements


def mended(case: Case, is_aimed: bool, clipped: Flags) -> Mended:
    """`clipped` readings may be given back by their sums. Boxes that were aimed allow no correction."""
    pictures = Pictures()
    case = channels.mended(case)
    if case.shown.scan:
        return _of_scan(search.of_scan(case, pictures), pictures)
    if is_aimed or search.is_calm(case):
        return Mended(case, pictures)
    flawed = search.of_patterns(case, pictures)
    case = _settled(flawed)
    for finding in case.findings:
        clipped[list(finding.exposures)] |= finding.kind == "clipping"
    case = outliers.with_pairs_mended(case, clipped, flawed.series - flawed.stages[0], pictures)
    case, doubtful = outliers.without_outliers(case, pictures)
    doubt = "a few lone readings dominate, and may be features of the scene or faults"
    account = Mended(case, pictures, _drifts(flawed), lossy=edge_loss.clouds_noise(flawed))
    account = replace(account, doubt=doubt) if doubtful > _MOST_DOUBTFUL else account
    if flawed.flaw(EDGE_LOSS) and not case.shown.paired.all() and edge_loss.share(flawed) > _BLURRING_LOSS:
        account = replace(account, doubt="fine masks lose so much light that they may be blurred as well")
    elif flawed.flaw(EDGE_LOSS) and not (case.sums or case.model.exchangeable):
        account = replace(account, doubt="without pairs, edge loss can be told from the scene only roughly")
    if (case.sums or case.model.whole) and not case.model.sliding and (spectrum := Spectrum.of(case)).bands:
        account = _filtered(account, spectrum)
    return replace(account, case=levels.without_offset(account.case))


def _of_scan(case: Case, pictures: Pictures) -> Mended:
    if band := tones.flicker(case):
        bare = case.but(flaws=())  # Any steady tone was only a part of the flicker.
        account = _filtered(Mended(bare, pictures), Spectrum(Residuals.of(bare)).with_band(band))
        if account.coloured:
            return account
    return Mended(_settled(case), pictures, _drifts(case))


def _settled(case: Case) -> Case:
    """The account with its flaws undone and reported. What pairs cancel is not worth a finding."""
    if not case.flaws:
        return case
    findings: dict[str, Finding] = {}
    for flaw, read in zip(case.flaws, case.stages, strict=False):
        finding = edge_loss.finding(case) if flaw.name == EDGE_LOSS else flaw.finding(read)
        if not (case.shown.paired.all() and isinstance(flaw, Additive) and finding.kind != "hum"):
            findings.setdefault(finding.kind, finding)
    return case.but(*findings.values(), read=light_of(case), valid=case.known, flaws=())


def _drifts(case: Case) -> Floats | None:
    """Where replicates vouch for a drift, leaving it free would only take up part of the coarse picture."""
    columns = [each.columns for each in case.flaws if isinstance(each, Additive) and each.name != EDGE_LOSS]
    return np.column_stack(columns) if columns and (case.moving or not case.sums) else None


def _filtered(account: Mended, spectrum: Spectrum) -> Mended:
    """The account less its coloured noise, if the contest upholds that."""
    case, pictures = account.case, account.pictures
    noise = spectrum.likeliest(case.read)
    other = case.but(spectrum.finding(), read=case.read - noise)
    if case.replicates.summed.all():
        if case.model.whole and pictures.lead(other, case).loses:
            return account
        return replace(account, case=other, white=spectrum.left_in_values())
    white = spectrum.shares[0] * median(case.fit.variance)
    for _ in range(2):  # The stand-in's errors hide how quiet it is between the bands.
        residuals = pictures.trial(case, coloured=spectrum.for_values(white)).residuals
        deviations = spectrum.for_values(white).deviations
        white = (
            spread((residuals[case.usable] / deviations)[np.isfinite(residuals[case.usable])]) ** 2 + 1e-12
        )
    coloured = spectrum.for_values(white)
    if not pictures.lead(case, case, coloured).wins:
        return account
    return replace(account, case=other, coloured=replace(coloured, removed=noise))
