"""Commands. The only package that knows Hydra."""
