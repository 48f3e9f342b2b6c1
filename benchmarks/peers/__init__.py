"""The same trainings as a skilled user would write them, draws included."""
