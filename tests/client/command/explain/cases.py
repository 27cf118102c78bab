"""Replies of GOAL_SMALLEST for a label that the model did not give, and what both clients say."""

from tests.support.api import explain_pb2


def smallest_set(metric, count):
    """Empty, or the whole of the text "good"."""
    return explain_pb2.Explanation(
        metric=f"METRIC_{metric}",
        count=count,
        spans=[{"end": 4}] * count,
        optimal=count == 0,
        smallest={"found": True, "proven": True},
    )


def case(said, *explanations, **settings):
    """The reply, its first sentence, and the threshold that the next call must repeat."""
    reply = explain_pb2.ExplainResponse(
        explanations=explanations,
        target={"label": "my label", "probability": 0.25},
        usage={"units": 1},
        settings={"unit": "UNIT_WORD", "head": "HEAD_SOFTMAX"} | settings,
        warnings=[{"reason": "TARGET_NOT_PREDICTED", "message": "Not predicted."}],
    )
    return reply, f"my label {said}.", settings.get("threshold")


KEEP_NONE, REMOVE_NONE = smallest_set("SUFFICIENCY", 0), smallest_set("COMPREHENSIVENESS", 0)
SMALLEST = {
    "remove": case("is not the prediction, so there is nothing to remove", REMOVE_NONE),
    "keep": case("is not the prediction, so there is nothing to keep", KEEP_NONE),
    "both": case(
        "is not the prediction, so there is nothing to keep or remove", KEEP_NONE, REMOVE_NONE
    ),
    "a set that is not empty": case("is not the prediction", smallest_set("SUFFICIENCY", 1)),
    "a threshold": case(
        "is below the threshold, so there is nothing to remove", REMOVE_NONE, threshold=0.3
    ),
    "a sigmoid head": case(
        "is below the threshold, so there is nothing to keep",
        KEEP_NONE,
        smallest_set("COMPREHENSIVENESS", 1),
        head="HEAD_SIGMOID",
    ),
}
