"""The terminal behind provider.py: pyte, with the styles, history and alternate screen that it lacks."""

from collections import defaultdict

import pyte

ALTERNATE_SCREEN, BRACKETED_PASTE = 1049, 2004
# Each SGR code that ends a style, and the codes that it ends.
ENDS = {22: {1, 2}, 23: {3}, 27: {7}, 39: {*range(30, 39), *range(90, 98)}}


class Screen(pyte.Screen):
    """A cell's `fg` holds its whole style, as SGR parameters. A row that wraps has `wraps`."""

    def __init__(self, columns, rows, answer):
        self.write_process_input = answer
        self.history, self.main, self.style, self.is_drawing = [], None, {}, False
        super().__init__(columns, rows)

    @property
    def is_alternate(self):
        return self.main is not None

    @property
    def takes_paste(self):
        return BRACKETED_PASTE << 5 in self.mode  # pyte shifts the private modes.

    def rows(self):
        return [self.buffer[number] for number in range(self.lines)]

    def text(self, row):
        return "".join(row[column].data for column in range(self.columns))

    def styled(self, row):
        text, style = "", "default"
        for cell in (row[column] for column in range(self.columns)):
            if cell.fg != style:
                style = cell.fg
                text += "\x1b[0m" if style == "default" else f"\x1b[0;{style}m"
            text += cell.data
        return text.rstrip(" ") if style == "default" else text + "\x1b[0m"

    def select_graphic_rendition(self, *parameters):
        parameters = iter(parameters)
        for code in parameters:
            whole = [code]
            if code in (38, 48):
                whole.append(next(parameters))
                whole += [next(parameters) for _ in range(1 if whole[1] == 5 else 3)]
            if code == 0:
                self.style = {}
            ended = ENDS[39] if code in ENDS[39] else ENDS.get(code, ())
            self.style = {key: it for key, it in self.style.items() if key not in ended}
            if code != 0 and code not in ENDS:
                self.style[code] = ";".join(map(str, whole))
        self.cursor.attrs = self.default_char._replace(
            fg=";".join(self.style.values()) or "default"
        )

    def set_mode(self, *modes, **options):
        if ALTERNATE_SCREEN in modes and not self.is_alternate:
            self.main, self.buffer = self.buffer, defaultdict(self.buffer.default_factory)
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes, **options):
        if ALTERNATE_SCREEN in modes and self.is_alternate:
            self.main, self.buffer = None, self.main
        super().reset_mode(*modes, **options)

    def draw(self, data):
        self.is_drawing = True
        super().draw(data)
        self.is_drawing = False

    def index(self):
        self.buffer[self.cursor.y].wraps = self.is_drawing
        if self.cursor.y == self.lines - 1 and not self.is_alternate:
            self.history.append(self.buffer[0])
        super().index()
