"""What outlives a judgement: each device's host, its scheduler, its prepared problems, and the prebuilt libraries.

It imports no PyTorch, and runs none of a problem's or a submission's code.
"""
