# Writes statistics.json beside this file: what statnet's summary() gives for each term.
#
#   JAXMLE_DATA=/path/to/networks Rscript tests/statnet/make_statistics.R
#
# Needs the R packages ergm and jsonlite. Any formula that statnet refuses stops the script.

suppressMessages(library(ergm))
options(ergm.term = list(cache.sp = FALSE)) # with the cache, ergm 4.12 miscounts type RTP
set.seed(1)

# Networks -----------------------------------------------------------------------------------

# `ties` counts nodes from 0, as jaxmle does. `first_mode` is 0 for a one-mode network.
build <- function(size, directed, ties, attributes, first_mode = 0, covariates = list()) {
  net <- network.initialize(size, directed, bipartite = if (first_mode) first_mode else FALSE)
  net <- add.edges(net, ties[, 1] + 1, ties[, 2] + 1)
  for (name in names(attributes)) net %v% name <- attributes[[name]]
  for (name in names(covariates)) net %n% name <- covariates[[name]]
  net
}

real <- function(name, directed) {
  folder <- file.path(Sys.getenv("JAXMLE_DATA"), name)
  nodes <- read.csv(file.path(folder, "nodes.csv"))
  edges <- read.csv(file.path(folder, "edges.csv"))
  ties <- cbind(match(edges$source, nodes$id), match(edges$target, nodes$id)) - 1
  build(nrow(nodes), directed, ties, nodes[names(nodes) != "id"])
}

# Random ties, likelier within a group, with an isolate in each mode and one isolated tie.
synthetic <- function(size, directed, density, first_mode = 0) {
  rows <- if (first_mode) first_mode else size
  columns <- size - first_mode
  draw <- function(values) {
    x <- matrix(values, rows, columns)
    if (!first_mode) diag(x) <- 0
    if (!first_mode && !directed) x[lower.tri(x)] <- t(x)[lower.tri(x)]
    x
  }
  group <- sample(rep_len(c("a", "B", "c"), size))
  same <- outer(head(group, rows), tail(group, columns), "==")
  adjacency <- draw(rbinom(rows * columns, 1, density + 0.35 * same))
  if (directed) adjacency <- pmax(adjacency, t(adjacency) * draw(rbinom(size^2, 1, 0.3)))
  apart <- if (first_mode) 0:1 else 0:2
  adjacency[rows - apart, ] <- adjacency[, columns - apart] <- 0
  adjacency[rows - max(apart), columns - 1] <- 1
  if (!first_mode && !directed) adjacency[lower.tri(adjacency)] <- 0
  ties <- unname(which(adjacency == 1, arr.ind = TRUE)) - 1
  ties[, 2] <- ties[, 2] + first_mode
  list(
    size = size, directed = directed, first_mode = first_mode, ties = ties,
    attributes = list(
      group = group,
      grade = sample(rep_len(c(8L, 9L, 10L, 12L), size)),
      smoker = sample(rep_len(c(TRUE, FALSE), size)),
      age = round(runif(size, 18, 70), 1),
      code = sample(rep_len(c("b", "B", "a", "A", "10", "9", "_x", "a b", "a.b", "ab"), size))
    ),
    covariates = list(
      distance = draw(round(runif(rows * columns, -1, 4), 1)),
      earlier = draw(rbinom(rows * columns, 1, density))
    )
  )
}

stored <- list(
  undirected = synthetic(21, FALSE, 0.25),
  directed = synthetic(21, TRUE, 0.1),
  two_mode = synthetic(26, FALSE, 0.22, first_mode = 14)
)
is_directed <- c(
  flomarriage = FALSE, faux.mesa.high = FALSE, kapferer = FALSE,
  samplike = TRUE, faux.dixon.high = TRUE
)
networks <- c(lapply(stored, do.call, what = build), Map(real, names(is_directed), is_directed))

# Formulas -----------------------------------------------------------------------------------

# Each of the space-separated terms with each list of arguments.
each <- function(terms, ...) {
  terms <- strsplit(terms, " ")[[1]]
  if (...length()) as.vector(t(outer(terms, c(...), sprintf, fmt = "%s(%s)"))) else terms
}

covariate <- c("'age'", "'smoker'", "~age/10", "~log(age)", "c('age', 'grade')")
factor <- c(
  "'group'", "'grade'", "'smoker'", "'grade', levels=TRUE", "'grade', levels=c(4, 2)",
  "'grade', levels=-(1:2)", "'group', levels=c('c', 'a')", "'grade', base=2", "~grade >= 10"
)
by_group <- c("'group'", "'group', diff=TRUE", "'group', diff=TRUE, levels=2:3", "'group', levels=-1")
degrees <- c("0:5", "2", "1:3, by='group'", "1:3, by='grade', levels=c(1, 3)")
ranges <- c("2", "c(0, 2, 4), c(2, 4, Inf)", "from=1:2, to=5", "1, 4, by='group'", "2, by='smoker'")
homophily <- function(x) paste0(x, c(", by='group', homophily=TRUE", ", by='group', homophily=TRUE, levels=-1"))
stars <- c("1:4", "2", "2:3, attr='smoker'", "2, attr='group', levels=1:2")
decays <- c("0.5, fixed=TRUE", "0, fixed=TRUE", "decay=2, fixed=TRUE")
weighted_degrees <- c(decays, "0.5, fixed=TRUE, attr='group'", "1, TRUE, 'grade', levels=-1")
types <- sprintf("type='%s'", c("OTP", "ITP", "OSP", "ISP", "RTP"))
nodes <- c("", "nodes=TRUE", "nodes=c(2, 5)", "nodes=-(1:10)", "base=3")

any_network <- c(
  each("edges density meandeg isolates"),
  each("nodecov", covariate),
  each("nodefactor", factor),
  each("nodematch", by_group, "'smoker', diff=TRUE", "'grade', diff=TRUE, keep=c(1, 3)"),
  each("nodematch", "c('group', 'smoker')", "~age > 40", "'grade', levels=I(c(9, 12))"),
  each("nodemix", "'group'", "'smoker'", "'group', levels2=TRUE", "'group', levels2=-c(1, 3)"),
  each("nodemix", "'group', levels2=c(4, 2)", "'group', base=2:3"),
  each("absdiff", "'age'", "'grade', pow=2", "'age', 0.5", "~log(age)"),
  each("absdiffcat", "'grade'", "'grade', levels=-1", "'grade', levels=I(c(1, 4))", "'grade', base=2"),
  each("diff", "'age', sign.action='abs'", "'grade', pow=2"),
  each("edgecov", "'distance'", "distance", "'earlier'"),
  each("dyadcov", "'distance'"),
  "hamming(earlier)",
  "nodecov('age'):nodematch('group')",
  "nodefactor('group'):nodefactor('grade')",
  "absdiff('age')*nodematch('smoker', diff=TRUE)",
  "(nodecov('age') + absdiff('grade')):edgecov('distance')",
  each("offset", "edges", "nodefactor('group')")
)

one_mode <- c(
  each("nodemix", "'grade', levels=2:4", "'grade', levels=c(3, 1), levels2=TRUE"),
  each("twopath triangle transitiveties cyclicalties threetrail"),
  each("triangle", by_group, "'smoker'"),
  each("transitiveties cyclicalties", "'smoker'", "attr='group', levels=1:2"),
  each("balance triadcensus"),
  each("cycle", "3", "4", "3:4"),
  each("esp dsp nsp desp ddsp dnsp", "0:4", "1"),
  each("gwesp gwdsp gwnsp dgwesp dgwdsp dgwnsp", decays),
  "gwesp(log(2), fixed=TRUE)",
  "offset(gwesp(0.25, fixed=TRUE))"
)

signed_differences <- function(directions) c(
  each("diff", "'age'", "'grade', pow=0", "'grade', pow=3", sprintf("'age', dir='%s'", directions)),
  each("diff", sprintf("'grade', pow=%d, sign.action='%s'", 0:2, rep(c("posonly", "negonly", "abs"), each = 3)))
)

formulas <- list(
  undirected = c(
    any_network, one_mode,
    each(
      "nodecov", "~(age - mean(age))/sd(age)", "~abs(age - 40)^1.5", "~-grade^2", "~sqrt(age)*1e-4",
      "~ifelse(group == 'a', age, 0)", "~exp(-age/100)", "~grade %% 3 + grade %/% 4", "~I(age^2)",
      "~log(age, base=2)", "~pmin(age, 50) - median(age)", "~smoker + smoker", "~as.numeric(smoker)",
      "~2^-grade", "~age/max(age) + 1e5", "~ceiling(age) * sign(grade - 9L)"
    ),
    each(
      "nodefactor", "'code', levels=TRUE", "'grade', levels=NULL", "'grade', levels=I(c(12, 8))",
      "'grade', levels=c(TRUE, FALSE, FALSE, TRUE)", "'grade', levels=c('10', '9')", "'grade', base=0",
      "'smoker', levels=I(FALSE)", "c('group', 'smoker')", "c('grade', 'smoker')", "c('group', 'grade')",
      "~grade %in% c(8, 12)", "~group != 'B' & !smoker | age < 30", "~floor(age/20)", "~grade/8",
      "~round(age, -1)", "~grade %in% 9:10", "~as.character(grade)", "~ifelse(smoker, 'yes', 'no')",
      "~grade * 1e4", "~grade/1e5", "~grade == '9'", "~grade/3"
    ),
    each("sociality", nodes, "attr='group'", "attr='group', levels=1:2"),
    each("degree", degrees, "0:12", homophily("0:2")),
    each("degrange", ranges, homophily("1, 3")),
    each("concurrent", "", "by='group'", "by='grade', levels=-1"),
    each("kstar", stars),
    each("altkstar", "2, fixed=TRUE", "lambda=1.5, fixed=TRUE"),
    each("gwdegree", weighted_degrees),
    each("triadcensus", "0:3", "levels=2"),
    each("degree1.5 isolatededges")
  ),
  directed = c(
    any_network, one_mode, signed_differences(c("t-h", "h-t", "tail-head", "head-tail")),
    each("nodeicov nodeocov", covariate),
    each("nodeifactor nodeofactor", factor),
    each("sender receiver", nodes),
    each("mutual", "", "same='group'", "'group', diff=TRUE", "same='group', levels=2:3", "by='group'"),
    each("mutual", "by='grade', levels=-1", "same='group', diff=TRUE, keep=c(1, 3)"),
    each("asymmetric", "", by_group, "'group', diff=TRUE, keep=2"),
    each("idegree odegree", degrees, homophily("0:2")),
    each("idegrange odegrange", ranges, homophily("1, 3")),
    each("istar ostar", stars),
    each("gwidegree gwodegree", weighted_degrees),
    each("idegree1.5 odegree1.5 m2star ttriple ctriple transitive intransitive simmelian"),
    each("ttriple ctriple", by_group, "'smoker'"),
    each("esp dsp nsp desp ddsp dnsp", paste("0:3,", types)),
    each("gwesp gwdsp gwnsp dgwesp dgwdsp dgwnsp", paste("0.5, fixed=TRUE,", types)),
    each("triadcensus", "0:15", "levels=c(8, 9)", "c('021D', '300')"),
    each("threetrail", "levels=c(1, 4)", "keep=2"),
    each("cycle", "2:4", "3:4, semi=TRUE"),
    "nodeocov('age'):nodeicov('age')",
    "nodeofactor('group'):nodeifactor('smoker')"
  ),
  two_mode = c(
    any_network, signed_differences(c("b1-b2", "b2-b1")),
    each("nodemix", "'group', b1levels=1:2, b2levels=-1, levels2=TRUE"),
    each("b1cov b2cov", covariate),
    each("b1factor b2factor", factor),
    each("b1degree b2degree", degrees),
    each("b1degrange b2degrange", ranges, homophily("1, 3")),
    each("b1star b2star", stars),
    each("b1concurrent b2concurrent", "", "by='group'", "by='grade', levels=-1"),
    each("b1dsp b2dsp", "0:4", "2"),
    each("b1nodematch b2nodematch", by_group, "'group', diff=TRUE, keep=1:2"),
    each("b1nodematch b2nodematch", "'group', alpha=0.5", "'group', beta=0.5", "'group', alpha=0", "'group', beta=0"),
    "b1nodematch('group', byb2attr='smoker')",
    "b2nodematch('group', diff=TRUE, byb1attr='smoker')",
    each("gwb1degree gwb2degree", weighted_degrees),
    each("gwb1dsp gwb2dsp gwdsp", decays),
    each("degree dsp", "0:4"),
    each("kstar cycle", "4"),
    each("concurrent isolatededges twopath threetrail"),
    "b1cov('age'):b2factor('group')"
  ),
  flomarriage = c(
    each("edges density meandeg triangle isolates concurrent degree1.5 twopath threetrail sociality"),
    each("nodecov absdiff", "'wealth'", "~log(wealth)", "~priorates/10"),
    each("nodefactor nodematch", "~wealth > 40"),
    each("degree esp dsp nsp", "0:3"),
    each("kstar", "1:3"),
    each("cycle", "3:4"),
    each("gwesp gwdsp gwnsp gwdegree", "0.25, fixed=TRUE"),
    "nodecov('wealth'):absdiff('priorates')"
  ),
  faux.mesa.high = c(
    each("edges triangle isolates isolatededges concurrent balance triadcensus transitiveties"),
    each("nodefactor nodematch", "'Grade'", "'Race'", "'Sex'", "c('Sex', 'Race')", "~Grade >= 9"),
    each("nodematch triangle", "'Grade', diff=TRUE", "'Race', diff=TRUE, levels=c('Hisp', 'White')"),
    each("nodemix", "'Sex'", "'Race'", "'Grade', levels=1:3, levels2=TRUE"),
    each("nodecov absdiff absdiffcat", "'Grade'"),
    "absdiff('Grade', pow=2)",
    each("degree", "0:5", "0:2, by='Sex'", "0:2, by='Sex', homophily=TRUE"),
    "degrange(c(1, 4), c(4, Inf))",
    "kstar(2:3, attr='Grade')",
    each("esp dsp nsp", "0:4"),
    each("gwesp gwdsp gwnsp gwdegree", decays),
    "gwdegree(0.5, fixed=TRUE, attr='Sex')",
    "nodefactor('Sex'):nodematch('Grade')"
  ),
  kapferer = c(
    each("edges triangle degree1.5 twopath threetrail transitiveties cyclicalties triadcensus"),
    each("kstar cycle", "3:4"),
    each("esp dsp nsp", "0:10"),
    each("gwesp gwdsp gwnsp gwdegree", "0.25, fixed=TRUE"),
    "altkstar(2, fixed=TRUE)"
  ),
  samplike = c(
    each("edges density meandeg mutual asymmetric triangle ttriple ctriple transitiveties cyclicalties"),
    each("transitive intransitive simmelian balance triadcensus threetrail twopath m2star"),
    each("sender receiver idegree1.5 odegree1.5"),
    each("nodefactor nodeifactor nodeofactor nodematch nodemix", "'group'", "'cloisterville'"),
    each("mutual", "same='group'", "by='group'", "same='group', diff=TRUE"),
    each("triangle ttriple ctriple asymmetric", "'group', diff=TRUE"),
    each("idegree odegree istar ostar cycle", "2:4"),
    each("gwidegree gwodegree", "0.5, fixed=TRUE"),
    each("esp dsp nsp", paste("0:3,", types)),
    each("gwesp gwdsp gwnsp", paste("0.5, fixed=TRUE,", types))
  ),
  faux.dixon.high = c(
    each("edges mutual ttriple ctriple isolates triadcensus"),
    each("nodeifactor nodeofactor nodematch", "'race'", "'sex'"),
    each("nodeicov nodeocov absdiff diff", "'grade'"),
    each("idegree odegree esp", "0:3"),
    each("gwesp gwdsp gwidegree gwodegree", "0.1, fixed=TRUE")
  )
)

# Output -------------------------------------------------------------------------------------

json <- function(x) as.character(jsonlite::toJSON(x, auto_unbox = TRUE, digits = NA))

entry <- function(network, formula) {
  formula <- sub("()", "", formula, fixed = TRUE)
  scope <- list2env(c(list(net = networks[[network]]), stored[[network]]$covariates))
  values <- tryCatch(
    suppressWarnings(summary(as.formula(paste("net ~", formula), env = scope))), # base=, keep=
    error = function(e) stop(network, " ~ ", formula, ": ", conditionMessage(e))
  )
  json(list(network = network, formula = formula, names = I(names(values)), values = I(unname(values))))
}

# The terms that have a help page; the others are internal.
aliases <- unlist(lapply(tools::Rd_db("ergm"), tools:::.Rd_get_metadata, "alias"), use.names = FALSE)
defined <- ls(asNamespace("ergm"), pattern = "^InitErgmTerm[.][A-Za-z]")
terms <- sub("InitErgmTerm.", "", defined, fixed = TRUE)
terms <- terms[defined %in% aliases | paste0(terms, "-ergmTerm") %in% aliases]

described <- c(lapply(stored, json), lapply(is_directed, function(x) json(list(directed = x))))
cases <- unlist(Map(function(network, x) lapply(unique(x), entry, network = network), names(formulas), formulas))
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
writeLines(
  c(
    sprintf('{"ergm":"%s",', packageVersion("ergm")),
    sprintf('"terms":%s,', json(terms)),
    '"networks":{', paste(sprintf('"%s":%s', names(described), described), collapse = ",\n"), "},",
    '"cases":[', paste(cases, collapse = ",\n"), "]}"
  ),
  file.path(dirname(script), "statistics.json")
)
