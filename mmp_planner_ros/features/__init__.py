"""From a grid's layers to the numbers that a model computes cost from."""
