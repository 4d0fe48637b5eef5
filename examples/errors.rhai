// Errors by service, most first. Try: rlm run examples/errors.rhai --context-file examples/shop.log
for row in top(count_by(ctx_extract(" ERROR (\w+)")), 3) {
    print(`${row.key}: ${row.count}`);
}
