"""The shared harness: a scratch peerage, terminals to run agents in, and a scripted agent."""

from support.fake import Fake
from support.peerage import BINARY, ROOT, TOOLS, Peerage, until
from support.seat import Seat
from support.terminals import Neovim, Pty, Tmux

__all__ = ["BINARY", "ROOT", "TOOLS", "Fake", "Neovim", "Peerage", "Pty", "Seat", "Tmux", "until"]
