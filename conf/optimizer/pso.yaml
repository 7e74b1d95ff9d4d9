# Particle swarm with falling inertia, elites and restarts.
_target_: forecaster.search.optimizers.pso.ParticleSwarm
inertia_start: 0.9
inertia_end: 0.4
cognitive: 2.0  # c1: the pull towards a particle's own best
social: 2.0  # c2: the pull towards the swarm's best
max_speed: 0.2  # as a share of each range
elite_share: 0.05  # the best particles rest and are not scored again
restart_share: 0.2  # the worst particles restart...
min_diversity: 0.05  # ...when the swarm's spread falls below this
