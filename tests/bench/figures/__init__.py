"""What `make bench` runs: Yodel and its peers under the same loads, in interleaved rounds.

    rows        what is measured, as tables
    servers     how Yodel and each peer is started
    generator, company, costs
                the loads: what is done to a server, and what is read from it
    subscribers members that only join, for those loads
    model       what all those are made of
    rounds      the order of the runs
    markdown    the output

The networks and Yodel's daemon come from the system tests' harness.
"""
