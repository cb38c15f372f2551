"""Samples to frames: spectra, endpoints, cepstra, transforms and augmentation."""
