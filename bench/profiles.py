"""What the benchmark measures on each kind of device, and the ratios that Pith aims for."""

from dataclasses import dataclass, replace

SUFFICIENCY = "sufficiency"
COMPREHENSIVENESS = "comprehensiveness"
LEVEL_PERCENTS = (5, 10, 20, 50)
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

TARGET_MASKS_PER_CORE_SECOND = 500_000
TARGET_PREDICTIONS_PER_GRADIENT = 3


@dataclass(frozen=True)
class Targets:
    against_plain: float | None = None
    against_tuned: float | None = None
    share_of_floor: float | None = None


@dataclass(frozen=True)
class Point:
    """One load on the server. It lasts the profile's time, or longer to finish `min_calls`."""

    tokens: int  # Maskable ones.
    metric: str
    callers: int = 1
    budget: int = 1000
    min_calls: int = 1  # For each caller.
    targets: Targets = Targets()

    def sizes(self) -> list[int]:
        return [(percent * self.tokens + 99) // 100 for percent in LEVEL_PERCENTS]


@dataclass(frozen=True)
class Profile:
    name: str
    hub_model: str | None  # None for seeded random weights.
    tuned_dtype: str
    onnx: bool
    load_seconds: float
    baseline_seconds: float
    matrix_seconds: float
    host_seconds: float
    matrix_shapes: tuple[tuple[int, int, int], ...]  # Rows, inputs and outputs.
    ratios: tuple[Point, ...]
    callers: tuple[Point, ...]
    budget: tuple[Point, ...]  # Each also runs at ten times its budget.
    memory: tuple[Point, ...]
    quick: bool = False


CPU = Profile(
    name="cpu",
    hub_model=SST2,
    tuned_dtype="float32",
    onnx=True,
    load_seconds=4,
    baseline_seconds=2,
    matrix_seconds=0.3,
    host_seconds=1,
    matrix_shapes=((512, 768, 3072), (2048, 768, 3072), (2048, 3072, 768), (2048, 2048, 2048)),
    ratios=(
        Point(24, SUFFICIENCY, min_calls=7, targets=Targets(4, 2.5, 0.85)),
        Point(24, COMPREHENSIVENESS, min_calls=3, targets=Targets(1.5, 1.2, 0.85)),
        Point(126, SUFFICIENCY, min_calls=3),
        Point(24, SUFFICIENCY, callers=64, budget=40),
    ),
    callers=tuple(Point(24, SUFFICIENCY, callers, budget=12) for callers in (1, 4, 16, 64)),
    budget=(Point(24, SUFFICIENCY),),
    memory=tuple(Point(126, COMPREHENSIVENESS, callers, budget=4) for callers in (1, 64)),
)

_GPU_TARGETS = {
    (24, SUFFICIENCY, 1): Targets(30, 8),
    (24, SUFFICIENCY, 64): Targets(100, 4, 0.55),
    (278, SUFFICIENCY, 64): Targets(35, 4, 0.55),
    (278, COMPREHENSIVENESS, 64): Targets(10, 1.5, 0.55),
}

GPU = Profile(
    name="gpu",
    hub_model=None,
    tuned_dtype="float16",
    onnx=False,
    load_seconds=2.5,
    baseline_seconds=0.6,
    matrix_seconds=0.3,
    host_seconds=1,
    matrix_shapes=((16384, 768, 3072), (65536, 3072, 768), (4096, 4096, 4096), (8192, 8192, 8192)),
    ratios=tuple(
        Point(
            tokens, metric, callers, targets=_GPU_TARGETS.get((tokens, metric, callers), Targets())
        )
        for callers in (1, 64)
        for metric in (SUFFICIENCY, COMPREHENSIVENESS)
        for tokens in (24, 126, 278, 510)
    ),
    callers=tuple(Point(24, SUFFICIENCY, 2**power) for power in range(9)),
    budget=(Point(24, SUFFICIENCY), Point(278, SUFFICIENCY), Point(278, COMPREHENSIVENESS)),
    memory=tuple(Point(510, COMPREHENSIVENESS, callers) for callers in (1, 64)),
)

PROFILES = {profile.name: profile for profile in (CPU, GPU)}


def make_quick(profile: Profile) -> Profile:
    """The same points, shrunk for a tiny model until they take seconds and measure nothing."""

    def shrink(points: tuple[Point, ...]) -> tuple[Point, ...]:
        return tuple(
            replace(point, tokens=6 + point.tokens // 64, budget=min(point.budget, 48), min_calls=1)
            for point in points
        )

    return replace(
        profile,
        quick=True,
        hub_model=None,
        load_seconds=0,
        baseline_seconds=0,
        matrix_seconds=0,
        host_seconds=0,
        matrix_shapes=((64, 32, 48),),
        ratios=shrink(profile.ratios),
        callers=shrink(profile.callers),
        budget=shrink(profile.budget[:1]),
        memory=shrink(profile.memory),
    )
