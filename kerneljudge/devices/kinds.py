"""The table of devices."""

from kerneljudge.contract import DeviceKind
from kerneljudge.devices import cpu, cuda
from kerneljudge.devices.interface import PlayerSide, RefereeSide

REFEREE_SIDES: dict[DeviceKind, type[cpu.Referee | cuda.Referee]] = {
    DeviceKind.CPU: cpu.Referee,
    DeviceKind.CUDA: cuda.Referee,
}
PLAYER_SIDES: dict[DeviceKind, type[cpu.Player | cuda.Player]] = {
    DeviceKind.CPU: cpu.Player,
    DeviceKind.CUDA: cuda.Player,
}

__all__ = ["PLAYER_SIDES", "REFEREE_SIDES", "PlayerSide", "RefereeSide"]
