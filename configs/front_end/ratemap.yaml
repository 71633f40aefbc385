kind: ratemap
