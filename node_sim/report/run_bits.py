"""A histogram, for each signal, of the bits that it uses."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from node_sim.diagnosis import SignalUse, pool_signals
from node_sim.report.figures import COLOURS, GRID, Picture, draw, label


def bits(signals: list[SignalUse]) -> Picture:
    pooled = pool_signals(signals)
    rows = -(-len(pooled) // 3)

    def paint(figure: Figure) -> None:
        figure.subplots_adjust(0.06, 0.16 / rows, 0.99, 1 - 0.16 / rows, wspace=0.25, hspace=0.5)
        for index, use in enumerate(pooled, 1):
            axes = figure.add_subplot(rows, 3, index)
            total = sum(use.histogram) + use.zeros
            places = range(use.first_bit, use.last_bit + 1)
            colours = [COLOURS[0 if 0 <= bit < use.size_bits else 1] for bit in places]
            axes.axvspan(-0.5, use.size_bits - 0.5, color=GRID, alpha=0.6, linewidth=0)
            axes.bar(places, [count / total for count in use.histogram], color=colours)
            axes.set_xlim(min(use.first_bit, 0) - 1.5, max(use.last_bit + 1, use.size_bits) + 0.5)
            axes.set_title(f"{use.signal}: {label(use.node)}")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.yaxis.set_major_locator(MaxNLocator(3))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.grid(False)

    caption = (
        "The highest bit that each sampled value uses; bit 0 is the LSB, and the shaded bits are "
        "the format's. Steps are in the threshold's LSBs, before rounding. Orange values lie "
        "outside: on the left only carry or stochastic rounding keeps them, and on the right "
        "they saturate."
    )
    return draw("bits", caption, paint, (9, 1.9 * rows), auto_layout=False)
