"""Location terms: where a trip and the plan part ways, which of those detours are lessons, and the step."""
