"""Asks the model whether the text states a value that it wrote. Filling in a record, it seldom leaves a field empty."""

from leadrope.collect.extraction.asker import Asker
from leadrope.collect.extraction.candidates import as_json
from leadrope.collect.extraction.excerpt import Excerpt
from leadrope.collect.extraction.values import Finding
from leadrope.collect.schema import Field
from leadrope.engine.confidence import lead_of
from leadrope.grammars import from_choices

_QUESTION = "Does the text above state this value for this field? Answer Yes or No."
_VERDICT = from_choices(["Yes", "No"])
# It is not asked about a value that it was sure of. Under these odds of a yes, a value is doubted, or withdrawn.
_SURE, _DOUBTED, _WITHDRAWN = 0.98, 0.1, 0.01
_CONTESTED, _MAX_SHOWN = 0.5, 200


def looked_at_again(asker: Asker, excerpt: Excerpt, field: Field, finding: Finding) -> Finding:
    """A `false` is left alone, since the model then answers the field's own question."""
    is_exempt = field.is_list or field.kind == "summary" or finding.values in ([], [False])
    if is_exempt or finding.confidence >= _SURE or not asker.policy.judges:
        return finding
    name = field.name + f" ({field.description})" * bool(field.description)
    question = f"{excerpt.text}\n\nField: {name}\nValue: {as_json(finding.values[0])[:_MAX_SHOWN]}\n{_QUESTION}"
    verdict = asker.go_on(asker.begin(question), _VERDICT, 4)
    if verdict.text == "Yes" or (odds := 1 - lead_of(verdict.pieces[0])) >= _DOUBTED:
        return finding
    return Finding(finding.readings if odds >= _WITHDRAWN else (), min(finding.confidence, _CONTESTED))
