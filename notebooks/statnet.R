# Refits the networks in statnet.json, beside this file, and stores the estimates there.
#
#   Rscript notebooks/statnet.R
#
# Needs the R packages ergm and jsonlite. Each model is fitted with ten seeds at ergm's defaults.

suppressMessages(library(ergm))
script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
path <- file.path(dirname(script), "statnet.json")

refitted <- function(case) {
  net <- network.initialize(case$size, directed = FALSE)
  net[case$ties + 1] <- 1
  formula <- as.formula(paste("net ~", case$formula))
  fit <- function(seed) {
    found <- suppressMessages(ergm(formula, eval.loglik = FALSE, control = control.ergm(seed = seed)))
    unname(coef(found))
  }
  outcome <- tryCatch(list(coef = t(sapply(1:10, fit))), error = \(e) list(error = e$message))
  jsonlite::toJSON(c(case[c("name", "formula", "size", "ties")], outcome), auto_unbox = TRUE)
}

cases <- sapply(jsonlite::fromJSON(path, simplifyDataFrame = FALSE)$cases, refitted)
header <- sprintf('{"ergm": "%s", "cases": [', packageVersion("ergm"))
writeLines(c(header, paste(cases, collapse = ",\n"), "]}"), path)
