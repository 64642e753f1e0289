# Answers the requests that __init__.py describes.
suppressMessages(library(glmnet))

load_problem <- function(folder) {
  problem <- jsonlite::fromJSON(file.path(folder, "problem.json"))
  for (name in names(problem$arrays)) {
    dtype <- problem$arrays[[name]]$dtype
    shape <- problem$arrays[[name]]$shape
    values <- readBin(file.path(folder, paste0(name, ".bin")), if (dtype == "int32") "integer" else "double",
                      prod(shape), size = if (dtype == "float64") 8 else 4)
    problem[[name]] <- if (length(shape) == 2) matrix(values, shape[1], byrow = TRUE) else values
  }
  if (is.null(problem$X)) {
    problem$X <- sparseMatrix(j = problem$indices, p = problem$indptr, x = problem$data,
                              dims = problem$shape, index1 = FALSE)
  }
  if (problem$family == "cox") problem$y <- survival::Surv(problem$y[, 1], problem$y[, 2])
  if (problem$family == "gaussian" && is.matrix(problem$y)) problem$family <- "mgaussian"
  problem
}

prepare <- function(problem, task, options) {
  if (task == "everyday") {
    X <- if (options$sparse) as(problem$X, "CsparseMatrix") else problem$X
    return(function() cv.glmnet(X, problem$y, family = problem$family, foldid = problem$folds + 1)$glmnet.fit)
  }
  glmnet.control(fdev = 0, devmax = 1)  # solve every lambda
  # The data goes in by name: glmnet keeps its call, which would otherwise hold all of X.
  arguments <- list(quote(problem$X), quote(problem$y), family = problem$family, weights = quote(problem$weights),
                    alpha = problem$l1_ratio, lambda = problem$lambdas, standardize = FALSE,
                    control = list(thresh = options$tol, maxit = 1e8))
  arguments <- c(arguments, options[startsWith(names(options), "type.")])
  if (problem$family == "cox") arguments$cox.ties <- "efron"
  if (!is.null(problem$bound)) {
    arguments <- c(arguments, lower.limits = -problem$bound, upper.limits = problem$bound)
  }
  if (task == "path") return(function() do.call("glmnet", arguments))
  doParallel::registerDoParallel(cores = options$jobs)
  arguments <- c(arguments, list(foldid = problem$folds + 1, parallel = options$jobs > 1))
  function() do.call("cv.glmnet", arguments)$glmnet.fit
}

save_answer <- function(fit, out) {
  betas <- if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta
  writeBin(as.double(fit$lambda), file.path(out, "lambdas"))
  writeBin(as.double(if (is.null(fit$a0)) 0 * fit$lambda else fit$a0), file.path(out, "intercepts"))
  writeBin(as.double(as.matrix(betas)), file.path(out, "coefs"))
}

requests <- file("stdin", "r")
folder <- ""
while (length(line <- readLines(requests, 1))) {
  request <- jsonlite::fromJSON(line)
  if (request$folder != folder) problem <- load_problem(folder <- request$folder)
  solve <- prepare(problem, request$task, request$options)
  invisible(gc())
  cat("ready\n")
  seconds <- numeric(request$runs)
  for (run in seq_along(seconds)) {
    start <- Sys.time()
    fit <- solve()
    seconds[run] <- as.double(Sys.time()) - as.double(start)
  }
  save_answer(fit, request$out)
  cat(jsonlite::toJSON(seconds, digits = NA), "\n")
}
