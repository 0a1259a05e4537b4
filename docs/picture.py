"""Draw the README's picture: `python docs/picture.py`."""

from pathlib import Path

import networkx as nx

import jaxmle as jm

if __name__ == "__main__":
    model = jm.ERGM("edges + nodematch('club') + gwesp(0.25, fixed=TRUE)")
    figure = jm.fit(model, nx.karate_club_graph()).plot_networks(2, color="club")
    figure.savefig(Path(__file__).with_name("picture.png"), dpi=90)
