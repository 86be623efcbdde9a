# Each kind's severity and reason where no rule in security.yaml knows the direction of the change.
reset:
  severity: medium
  why: Someone chose the earlier value, and nothing asked for it to go.
pending:
  severity: medium
  why: A restart can come at any time, long after the edit is forgotten.
at-risk:
  severity: medium
  why: kubeadm writes this file again from its own configuration, and warns of nothing that it drops.
default-moved:
  severity: low
  why: Behaviour changed although no configuration did.
drift:
  severity: medium
  why: A cluster rebuilt from the code would behave differently.
risky-change:
  severity: medium
  why: It weakens the cluster's security.
undeclared:
  severity: medium
  why: Nobody reviewed it, and a cluster rebuilt from the code would lack it.
out-of-band:
  severity: medium
  why: It went round whatever review the trusted actors' changes get.
conflict:
  severity: medium
  why: Whichever is applied last wins, so the cluster cannot match both.
skew:
  severity: low
  why: Behaviour depends on which of them does the work.
blind:
  severity: medium
  why: Changes there go unseen meanwhile.
