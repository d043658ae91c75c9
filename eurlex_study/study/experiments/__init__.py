"""The experiments of `reproduce`.

`plan` lists their pieces. The other modules compute them, and are kept apart because a change to
one makes the store forget every piece that it computes.
"""
