"""The player: loads a submission, or the reference, and calls it when the referee says so.

It shares a process with the submission, which can replace any of it. So it is trusted for nothing: this code is the
way that an honest submission gets its calls made, and gets told what went wrong.
"""
