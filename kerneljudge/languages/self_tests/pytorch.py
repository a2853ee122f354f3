def ModelNew(x):
    return x + x
