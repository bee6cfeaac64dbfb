"""Time RooFit's warm fit of a ``hist2workspace`` file. Runs under a Python that has ROOT."""

import json
import sys
import time

_REPEATS = 5


def main(path: str, clock_name: str) -> None:
    import ROOT

    clock = getattr(time, clock_name)
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    file = ROOT.TFile.Open(path)
    workspace = file.Get("combined")
    config = workspace.obj("ModelConfig")
    nll = config.GetPdf().createNLL(
        workspace.data("obsData"),
        GlobalObservables=config.GetGlobalObservables(),
        EvalBackend="codegen",
    )
    parameters = nll.getVariables()
    start = parameters.snapshot()
    seconds = []
    for _ in range(1 + _REPEATS):  # The first call compiles the gradient.
        parameters.assign(start)
        begin = clock()
        minimizer = ROOT.RooMinimizer(nll)
        minimizer.setPrintLevel(-1)
        minimizer.setStrategy(0)
        status = minimizer.minimize("Minuit2", "Migrad")
        minimizer.hesse()
        seconds.append(clock() - begin)
    poi = config.GetParametersOfInterest().first()
    print(json.dumps({"status": status, "poi": poi.getVal(), "seconds": min(seconds[1:])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
