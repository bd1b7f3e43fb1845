"""JSON Schema to grammar trees. Values are spelt as `json.dumps(..., ensure_ascii=False)` spells them."""
