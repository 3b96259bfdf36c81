"""How close a model's routes come to the teacher's, and why."""
