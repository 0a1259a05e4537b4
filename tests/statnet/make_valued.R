# Writes valued.json beside this file: ergm.count's statistics for each valued term, and long fits
# to Zachary's karate club.
#
#   Rscript tests/statnet/make_valued.R
#
# Needs the R packages ergm, ergm.count and jsonlite, and about three minutes.

suppressMessages(library(ergm.count))
set.seed(1)

# Statistics ---------------------------------------------------------------------------------

size <- 7
drawn <- function(directed, values) {
  cells <- matrix(sample(values, size^2, replace = TRUE), size)
  if (!directed) cells[lower.tri(cells)] <- t(cells)[lower.tri(cells)]
  diag(cells) <- 0
  cells
}
counts <- c(0, 0, 0, 1, 1, 2, 3, 5, 40)
reals <- round(rnorm(100, 0.4), 2) + 0.001
matrices <- list(
  undirected = drawn(FALSE, counts), directed = drawn(TRUE, counts),
  real_undirected = drawn(FALSE, reals), real_directed = drawn(TRUE, reals)
)
attributes <- list(g = c("a", "b", "a", "c", "b", "a", "c"), x = c(1, 2.5, 4, 7, 2, 3, 3))
distance <- drawn(FALSE, 1:9)

network_of <- function(name) {
  net <- as.network(matrices[[name]], directed = !endsWith(name, "undirected"),
                    matrix.type = "adjacency", ignore.eval = FALSE, names.eval = "w")
  for (attribute in names(attributes)) net %v% attribute <- attributes[[attribute]]
  net %n% "distance" <- distance
  net
}

shapes <- c("sum", "sum(pow=2)", "atleast(c(1, 2.5))", "atleast", "atmost(2)", "greaterthan(2)",
            "smallerthan(2)", "ininterval(1, 3)", "ininterval(1, 3, c(FALSE, TRUE))",
            "ininterval(lower=1, open='[]')", "equalto(2)", "equalto(2, 1)", "offset(sum)")
whole <- c("sum(pow=0.5)", "nonzero", "edges", "CMP")
dyadic <- c("nodematch('g')", "nodematch('g', diff=TRUE, form='nonzero')", "nodefactor('g')",
            "nodecov('x')", "nodecov('x', form='nonzero')", "absdiff('x', pow=2)",
            "absdiffcat('x', levels=1:2)", "nodemix('g')", "edgecov('distance')")
choices <- expand.grid(c("min", "geomean"), c("max", "sum"), c("min", "geomean"))
paths <- function(name) sprintf("%s('%s', '%s', '%s')", name, choices[, 1], choices[, 2], choices[, 3])
covariances <- function(name) paste0(name, c("", "(TRUE)", "(FALSE, 'sqrt')", "(TRUE, 'sqrt')"))
formulas <- list(
  undirected = list(c(shapes, whole, dyadic, "sociality"),
                    c(covariances("nodecovar"), paths("transitiveweights"), "cyclicalweights")),
  directed = list(c(shapes, whole, dyadic, "sender", "receiver(form='nonzero')", "nodeicov('x')",
                    "nodeofactor('g')", "diff('x')"),
                  c("mutual", sprintf("mutual('%s')", c("nabsdiff", "product", "geometric")),
                    covariances("nodeocovar"), covariances("nodeicovar"),
                    paths("transitiveweights"), paths("cyclicalweights"))),
  real_undirected = list(c(shapes, "nodecovar(TRUE)")),
  real_directed = list(c("mutual", "mutual('nabsdiff')", "mutual('product')", "nodeicovar"))
)
statistics <- list()
for (name in names(formulas)) for (terms in formulas[[name]]) {
  formula <- paste(terms, collapse = " + ")
  found <- summary(as.formula(paste("network_of(name) ~", formula)), response = "w")
  statistics[[length(statistics) + 1]] <- list(
    network = name, formula = formula, names = names(found), values = unname(found)
  )
}

# Fits ---------------------------------------------------------------------------------------

data(zach)
long <- function(formula, reference, init, interval) {
  # From near the estimate, so that all the time goes into one long last sample.
  control <- control.ergm(init = init, MCMLE.termination = "Hummel", MCMLE.maxit = 1,
                          MCMLE.effectiveSize = NULL, MCMC.effectiveSize = NULL, seed = 1,
                          MCMC.samplesize = 10000, MCMC.interval = interval, MCMC.burnin = 2e5)
  model <- as.formula(paste("zach ~", formula))
  fit <- ergm(model, response = "contexts", reference = as.formula(paste("~", reference)),
              control = control, eval.loglik = FALSE)
  list(formula = formula, reference = reference, names = names(coef(fit)),
       coef = unname(coef(fit)), stderr = unname(sqrt(diag(vcov(fit, sources = "model")))),
       mc_stderr = unname(sqrt(diag(vcov(fit, sources = "estimation")))))
}
fits <- list(
  triads = long(paste("sum + nonzero + nodefactor('role', levels=-2) + absdiff('faction.id')",
                      "+ transitiveweights"), "Poisson", c(0.68, -4.22, 0.37, 0.36, -0.19, 0.46), 2500),
  hubs = long("sum + nonzero + absdiff('faction.id') + nodecovar(TRUE, 'sqrt')", "Binomial(8)",
              c(-0.5, -4.85, -0.25, 2.02), 9000)
)

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
stored <- list(
  versions = list(ergm = format(packageVersion("ergm")),
                  ergm.count = format(packageVersion("ergm.count"))),
  matrices = matrices, attributes = attributes, distance = distance,
  statistics = statistics, fits = fits
)
writeLines(jsonlite::toJSON(stored, auto_unbox = TRUE, digits = 10), file.path(here, "valued.json"))
