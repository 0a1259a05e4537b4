# Writes the R files that tests/io reads. Run it in this folder.
library(network)

pupils <- network.initialize(4, directed = FALSE)
network.vertex.names(pupils) <- c("Ann", "José", "NA", "01")
pupils %v% "age" <- c(9, NA, 8, 7)
pupils %v% "club" <- c("a", NA, "b", "a")
add.edges(pupils, c(1, 2, 3, 1), c(2, 3, 4, 4))
pupils %e% "count" <- c(2, 3, 4, 5)
delete.edges(pupils, 2)
pupils[1, 3] <- NA
pupils %n% "km" <- outer(1:4, 1:4)
saveRDS(pupils, "pupils.rds")

arcs <- network(rbind(c(0, 1, 0), c(0, 0, 0), c(1, 1, 0)))
visits <- network(rbind(c(1, 0, 1), c(0, 1, 0)), bipartite = 2, directed = FALSE)
waves <- list(spring = arcs, autumn = network.initialize(3))
cells <- matrix(c(0L, 1L, NA, 1L, 0L, 0L, NA, 0L, 0L), 3, dimnames = rep(list(c("x", "y", "z")), 2))
answers <- data.frame(
  sad = factor(c("yes", "no", NA)), tired = c(TRUE, NA, FALSE), cross = c(1L, 0L, NA),
  row.names = c("p1", "p2", "p3")
)
save(arcs, visits, waves, cells, answers, file = "several.rda")

none <- matrix(0, 3, 3)
full <- 1 - diag(3)
nodes <- c("x", "y", "z")
stack <- array(c(none, full), c(3, 3, 2), list(nodes, nodes, c("2", "1")))
nameless <- array(stack, dim(stack), list(nodes, nodes, NULL))
groups <- list(control = none, control = full, patient = full)
save(stack, nameless, groups, file = "batches.rda")
