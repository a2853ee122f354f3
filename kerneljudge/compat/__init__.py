"""Everything that patches or calls a private part of PyTorch or Triton, so that a new release has one place to break.

These modules run only in sandboxes. `checks` lists each part that they rely on, and `kerneljudge doctor` checks them.
"""
