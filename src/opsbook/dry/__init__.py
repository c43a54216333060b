"""A reader's kernel, followed address by address and with no data. Standard library only.

Read in this order:

- `launching`: `DryRun`, which is the host's side.
- `core`: the kernel's side, and the bytes that each instruction touches.
- `sharing`: what can go wrong between cores.
- `following` and `passes`: how much of a long run is followed.

The rest serves those: `tensors`, `bounds`, `findings`, `overlay`, and the result in `written`, `picture` and `plan`.
"""
