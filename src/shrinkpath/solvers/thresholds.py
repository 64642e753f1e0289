"""The sizes at which one method overtakes another, measured with the benchmark. n rows, p columns."""

# Least squares from one Gram matrix of all columns, which costs n p^2, against working sets on the rows.
GRAM_ANY_SHAPE = 100  # columns; so few are quicker that way even if they outnumber the rows
GRAM_FEW_LAMBDAS = 200  # one or two lambdas touch few columns, so the matrix pays less
GRAM_SPARSE = 300  # sweeps over sparse columns are cheap, and the matrix is dense
GRAM_SQUARE = 1000  # a whole path on fewer columns than rows ends up using most of them
GRAM_TALL = 2500  # the same for tall data, up to where the matrix leaves the cache
GRAM_SPARSE_RIDGE = 3000  # ridge uses every column, but its decomposition grows as p^3
FEW_LAMBDAS = 2
TALL = 4  # rows per column, from which gradients foretell which columns will enter

# Shares of nonzeros, up to which a dense X is solved as a sparse one: for one output, and for several.
SPARSE_DENSITY, OUTPUTS_DENSITY = 0.1, 0.03

# Memory. Beside an X of over SMALL_X values, copies stay a share of it; beside a smaller, some are spare.
SMALL_X = 12_000_000
FOLD_MOMENTS_SHARE, FOLD_MOMENTS_SPARE = 0.25, 8_000_000
WORKING_COLUMNS_SHARE = 0.2

# Multiplications, n p min(n, p), above which sweeps over sparse X beat its dense decomposition.
SPARSE_DECOMPOSITION = 2e10
# Entries of the QR factor, min(n, p) p, above which an SVD per step would take minutes.
ORTHOGONAL = 3e7
# Folds x lambdas x p^2 and folds, above which the Python around each fold no longer matters.
STACK_WORK, STACK_FOLDS = 5e7, 100

# Coefficients, above which leaving most out of the working set saves more than checking them costs.
SCREENING = 100
SCREENING_FULL_PATH = 600  # a path on tall dense data ends up with all of them anyway
SHORT_PATH = 5  # lambdas; no more than this may well stay sparse

# Coefficients in a working set, up to which its Hessian is factored. Beyond, sweeps run over the columns.
HESSIAN_SPARSE = 100
HESSIAN_SWEEPS = 40  # or any number of sparse columns whose Hessian costs fewer sweeps than this
HESSIAN_DENSE, HESSIAN_PER_ROW = 800, 3.5  # the larger of these: such a matrix is no larger than the columns
HESSIAN_RENEWED = 4000  # but no more, unless it is least squares, whose Hessian is made only once
HESSIAN_FOR_DESCENT = 200  # or one per row, if that is more: block descent sweeps over either form
HESSIAN_AFTER_RETRIES = 1000  # two models were not enough, so the columns are correlated
HESSIAN_MOST = 6000  # when sweeps have given up; 290 MB
SINGLE_PRECISION = 1e7  # multiplications in a Hessian, from which float32 saves more than it costs in steps

# Values in X, above which BLAS's own threads would compete with ours.
SERIAL_BLAS = 50_000
# Values in X, under which a Newton step costs so little that some are spent on more digits than `tol` asks.
TINY = 2000

# Values in X, up to which one kernel solves the whole path. A GLM's fold takes far fewer steps than a fit
# with a gap, and gains from holding up no other thread.
COMPILED, COMPILED_SPARSE, COMPILED_FOLD = 600_000, 200_000, 2_000_000
COMPILED_HESSIAN = 10_000_000  # multiplications in the last Hessian, from which blocks' float32 wins
COMPILED_WORKING_SET = 600  # coefficients; a larger Hessian is quicker by BLAS
