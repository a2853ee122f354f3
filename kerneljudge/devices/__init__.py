"""The arena and the round, for each kind of device, behind one interface.

Referee and player share an arena of device memory and a control page of host memory. In a round:

    player:   wait for the gate, make K calls, write where the outputs lie, write `done`
    referee:  start the clock, stage K fresh inputs, open the gate, wait for `done`, snapshot outputs, stop the clock

`layout` is plain data, which the supervisor may import. The other modules need torch.
"""
