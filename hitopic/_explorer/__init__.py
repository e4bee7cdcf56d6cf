"""The explorer: a topic tree as one offline web page."""

from hitopic._explorer.page import render_frame, render_page

__all__ = ["render_frame", "render_page"]
