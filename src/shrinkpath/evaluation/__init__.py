"""Judging predictions against what happened: the scores, and the curves behind the pictures."""
