"""What a robot loads: the model, its terms and its 8-bit views. Nothing here imports a learner."""
