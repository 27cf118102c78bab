"""How much of the paper to run. Tuples of strings hold flags of the `pith` command."""

from dataclasses import dataclass, replace

SHORT_SETS = ["sst2", "snli"]
# In these, `text` is a question or a claim, which is never masked.
LONG_SETS = ["fever", "boolq", "multirc", "evidence_inference"]
SETS = SHORT_SETS + LONG_SETS

_CT = ("--recipe", "counterfactual")
# The groups of models. "ct" is trained under Attention Mask.
RECIPES: dict[str, tuple[str, ...]] = {
    "standard": ("--recipe", "standard"),
    "ct": _CT,
    "ct_mask_token": (*_CT, "--replace", "mask_token"),
    "ct_slice_out": (*_CT, "--replace", "slice_out"),
    "ct_zero_vector": (*_CT, "--replace", "zero_vector"),
}
EXPLAINED_GROUPS = ("standard", "ct")


@dataclass(frozen=True)
class Training:
    flags: tuple[str, ...]
    seeds: int
    # Only this many of the training examples, from the first.
    examples: int | None = None


@dataclass(frozen=True)
class Plan:
    """The comparisons of methods on one data set."""

    training: Training
    inputs: int
    comparisons: dict[str, tuple[str, ...]]
    groups: tuple[str, ...] = EXPLAINED_GROUPS


@dataclass(frozen=True)
class Size:
    base: str
    # Without one, robustness leaves out Marginalize.
    language_model: str | None
    # For robustness and agreement, on the short sets. Robustness uses every dev input.
    seeded: Training
    masks: int  # For each input and share removed.
    agreement_inputs: int
    plans: dict[str, Plan]
    # For Exhaustive Search: how many SST-2 sentences, and of how many tokens.
    short_inputs: int
    short_tokens: range

    def with_at_most(self, inputs: int) -> "Size":
        plans = self.plans.items()
        return replace(self, plans={n: replace(p, inputs=min(p.inputs, inputs)) for n, p in plans})


_EQUAL: dict[str, tuple[str, ...]] = {"equal": ("--budget", "1000")}
_CUT = ("--max_tokens", "256")
_LONG = Plan(
    Training(("--epochs", "1", "--batch_size", "8", *_CUT), seeds=1),
    inputs=20,
    comparisons={"fast": (*_CUT, "--methods", "parallel_local_search@1000,lime@1000,fast")},
    groups=("ct",),
)
LAPTOP = Size(
    base="sentence-transformers/all-MiniLM-L6-v2",
    language_model=None,
    seeded=Training(
        ("--epochs", "1", "--batch_size", "16", "--validation_fraction", "0.02"),
        seeds=3,
        examples=5000,
    ),
    masks=5,
    agreement_inputs=200,
    plans=dict.fromkeys(LONG_SETS, _LONG)
    | {
        "sst2": Plan(Training(("--epochs", "2"), seeds=1), 12, _EQUAL),
        "snli": Plan(Training(("--epochs", "1"), seeds=1), 12, _EQUAL),
    },
    short_inputs=10,
    # From 11 on, the largest level has more sets than a budget of 1000 gives it.
    short_tokens=range(11, 14),
)

_PAPER_TRAINING = Training(
    (
        *("--epochs", "10", "--batch_size", "4", "--learning_rate", "1e-5"),
        *("--weight_decay", "0", "--max_gradient_norm", "100", "--truncate"),
    ),
    seeds=10,
)
PAPER = Size(
    base="google-bert/bert-base-uncased",
    language_model="google-bert/bert-base-uncased",
    seeded=_PAPER_TRAINING,
    masks=10,
    agreement_inputs=500,
    plans=dict.fromkeys(SETS, Plan(_PAPER_TRAINING, 500, _EQUAL | {"matching": ()})),
    short_inputs=500,
    short_tokens=range(1, 17),
)

SIZES = {"laptop": LAPTOP, "paper": PAPER}
