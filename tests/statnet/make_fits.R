# Writes fits.json beside this file: a long statnet fit for each kind of model.
#
#   Rscript tests/statnet/make_fits.R
#
# Needs the R packages ergm and jsonlite, and about two minutes.

suppressMessages(library(ergm))
set.seed(1)

# Networks -----------------------------------------------------------------------------------

drawn <- function(size, directed, terms, coef, constraints = ~., first_mode = FALSE) {
  net <- network.initialize(size, directed, bipartite = first_mode)
  net %v% "group" <- sort(rep_len(c("a", "b", "c"), size))
  net %v% "sex" <- rep_len(c("F", "M"), size)
  simulate(terms, basis = net, coef = coef, constraints = constraints,
           control = control.simulate.formula(MCMC.burnin = 2e5))
}

closed <- ~ edges + nodematch("group") + gwesp(0.7, fixed = TRUE)
answered <- ~ edges + mutual + nodematch("group") + gwesp(0.3, fixed = TRUE)
networks <- list(
  undirected = drawn(36, FALSE, closed, c(-3.6, 1.2, 0.6)),
  directed = drawn(24, TRUE, answered, c(-3.2, 1.5, 1, 0.55)),
  blocked = drawn(36, FALSE, ~ edges + gwesp(0.7, fixed = TRUE), c(-2, 0.5), ~ blockdiag("group")),
  survey = drawn(24, TRUE, answered, c(-1.8, 1.5, 1, 0.4), ~ bd(maxout = 3)),
  dense = drawn(12, TRUE, ~ edges + mutual, c(-0.7, 1.2)),
  two_mode = drawn(32, FALSE, ~ edges + nodematch("sex"), c(-1.5, 0.7), first_mode = 18),
  clustered = drawn(100, FALSE, ~ edges + nodematch("group") + gwesp(0.5, fixed = TRUE),
                    c(-5.3, 1.3, 1.3)),
  even = drawn(120, FALSE, ~ edges + gwdegree(1, fixed = TRUE), c(-5.5, 3))
)
networks$incomplete <- networks$directed
networks$incomplete[c(3, 11, 20), ] <- NA

some <- function(pairs, count) unname(pairs[sort(sample(nrow(pairs), count)), ])
untied <- as.matrix(networks$undirected) == 0
present <- some(as.edgelist(networks$undirected), 15)
absent <- some(which(untied & upper.tri(untied), arr.ind = TRUE), 100)

# Models -------------------------------------------------------------------------------------

case <- function(network, formula, constraints = ".", ...) {
  list(network = network, formula = formula, constraints = constraints, ...)
}
gwesp <- "gwesp(0.5, fixed=TRUE)"
plus <- function(...) paste(..., sep = " + ")
cases <- list(
  curved_gwesp = case("clustered", "edges + nodematch('group') + gwesp(0.5)",
                      init = c(-5.3, 1.3, 1.3, 0.5)),
  curved_gwdegree = case("even", "edges + gwdegree(1)", init = c(-5.5, 3, 1)),
  offset = case("undirected", plus("edges + offset(nodematch('group'))", gwesp), offset_coef = 1),
  maxout = case("survey", plus("edges + mutual + nodematch('group')", gwesp), "bd(maxout=3)"),
  bounds = case("undirected", plus("edges + nodematch('group')", gwesp), sprintf(
    "bd(minout=c(%s), maxout=%d)",
    paste(pmin(rowSums(!untied), 2), collapse = ", "), max(rowSums(!untied))
  )),
  edges = case("undirected", plus("nodematch('group')", gwesp), "edges"),
  degrees = case("undirected", plus("nodematch('group')", gwesp), "degrees"),
  directed_degrees = case("directed", plus("mutual + nodematch('group')", gwesp), "degrees"),
  odegrees = case("directed", plus("mutual + nodematch('group')", gwesp), "odegrees"),
  idegrees = case("directed", plus("mutual + nodematch('group')", gwesp), "idegrees"),
  b1degrees = case("two_mode", "nodematch('sex') + b2star(2)", "b1degrees"),
  blocks = case("directed", plus("edges + mutual", gwesp), "blocks('sex', levels2=2)"),
  blockdiag = case("blocked", plus("edges", gwesp), "blockdiag('group')"),
  fixedas = case("undirected", plus("edges + nodematch('group')", gwesp),
                 "fixedas(present=present, absent=absent)"),
  missing_ties = case("incomplete", plus("edges + mutual + nodematch('group')", gwesp)),
  target = case("undirected", plus("edges + nodematch('group')", gwesp), target = c(60, 35, 45)),
  two_mode = case("two_mode", "edges + nodematch('sex') + gwb1dsp(0.5, fixed=TRUE)"),
  triads = case("dense", "edges + mutual + balance + triadcensus(3)"),
  p1 = case("dense", "edges + sender + receiver + mutual")
)

# A default fit finds the neighbourhood. One more iteration, on a long sample, makes it precise.
# Curved models need an `init`, without which statnet sticks at a decay of 0.
fitted <- function(case) {
  set.seed(1)
  net <- networks[[case$network]]
  run <- function(...) suppressMessages(ergm(
    as.formula(paste("net ~", case$formula)), constraints = as.formula(paste("~", case$constraints)),
    offset.coef = case$offset_coef, target.stats = case$target, eval.loglik = FALSE,
    control = control.ergm(...)
  ))
  fit <- run(
    init = coef(run(init = case$init)), MCMLE.maxit = 1, MCMLE.termination = "none",
    MCMLE.effectiveSize = NULL, MCMC.samplesize = 4096, MCMC.burnin = 1e5,
    MCMC.interval = max(256, 8 * network.size(net)),
    obs.MCMC.samplesize = 4096, obs.MCMC.interval = 128
  )
  errors <- function(sources) I(unname(sqrt(diag(vcov(fit, sources = sources)))))
  message(case$formula, ": ", toString(round(coef(fit), 2)))
  c(case, list(names = I(names(coef(fit))), coef = I(unname(coef(fit))),
               stderr = errors("model"), mc_stderr = errors("estimation")))
}

# Nodes count from 0, as in jaxmle.
described <- function(net) list(
  size = network.size(net), directed = is.directed(net), first_mode = sum(net %n% "bipartite"),
  ties = as.edgelist(net) - 1, unknown = as.edgelist(is.na(net)) - 1,
  attributes = list(group = net %v% "group", sex = net %v% "sex")
)

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
stored <- list(
  ergm = as.character(packageVersion("ergm")), networks = lapply(networks, described),
  dyads = list(present = present - 1, absent = absent - 1), cases = lapply(cases, fitted)
)
entries <- function(items) paste0(
  '  "', names(items), '": ', sapply(items, jsonlite::toJSON, auto_unbox = TRUE, digits = 6),
  collapse = ",\n"
)
writeLines(
  c(sprintf('{"ergm": "%s",', stored$ergm), '"networks": {', entries(stored$networks), "},",
    '"dyads": {', entries(stored$dyads), "},", '"cases": {', entries(stored$cases), "}}"),
  file.path(dirname(script), "fits.json")
)
