"""Weights & Biases, from run folders alone. No other package imports wandb."""
