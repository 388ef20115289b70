"""What `make bench` runs: Yodel and its peers under the same loads, in interleaved rounds.

    rows        what is measured, as tables
    servers     how Yodel and each peer is started
    generator, company, costs, flood, switching, curve
                the loads: what is done to a server, and what is read from it
    bypass, workers
                the tables in raw frames, and with two workers
    core        the tables of the core alone, which need no server
    subscribers members that only join, for those loads
    model       what all those are made of
    rounds      the order of the runs
    results     what they found, kept row by row
    comparison  ratios, and whether a target is met
    markdown, pictures, pages
                the output: tables, SVG, and their places in the docs

The networks and Yodel's daemon come from the system tests' harness.
"""
