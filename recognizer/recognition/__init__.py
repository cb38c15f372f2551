"""The ``Recognizer``: word HMMs, scores, confidence, results and the model file."""
