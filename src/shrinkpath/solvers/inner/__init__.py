"""Inner solvers: each minimizes a quadratic model of the loss plus one kind of penalty, and gives its gap."""
