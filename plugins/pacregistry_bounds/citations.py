"""The source or the derivation of each premise, in LaTeX. The keys are those of `Premise.latex`."""

from pacregistry.hints import PremiseLatex

_GERMAIN_2015 = {
    "author": r"Pascal Germain and Alexandre Lacasse and Fran{\c{c}}ois Laviolette and Mario Marchand and "
    "Jean-Francis Roy",
    "title": "Risk bounds for the majority vote: From a {PAC-Bayesian} analysis to a learning algorithm",
    "journal": "Journal of Machine Learning Research",
    "volume": "16",
    "pages": "787--860",
    "year": "2015",
}
_CATONI_2007 = {
    "author": "Olivier Catoni",
    "title": "{PAC-Bayesian} Supervised Classification: The Thermodynamics of Statistical Learning",
    "series": "Lecture Notes--Monograph Series",
    "volume": "56",
    "publisher": "Institute of Mathematical Statistics",
    "year": "2007",
}
_ALQUIER_2016 = {
    "author": "Pierre Alquier and James Ridgway and Nicolas Chopin",
    "title": "On the properties of variational approximations of {Gibbs} posteriors",
    "journal": "Journal of Machine Learning Research",
    "volume": "17",
    "pages": "1--41",
    "year": "2016",
}
_ALQUIER_2018 = {
    "author": "P. Alquier and B. Guedj",
    "title": "Simpler {PAC-Bayesian} bounds for hostile data",
    "journal": "Machine Learning",
    "volume": "107",
    "pages": "887--902",
    "year": "2018",
}
_BEGIN_2016 = {
    "author": r"L. B{\'e}gin and P. Germain and F. Laviolette and J.-F. Roy",
    "title": r"{PAC-Bayesian} bounds based on the {R{\'e}nyi} divergence",
    "booktitle": "Proceedings of the 19th International Conference on Artificial Intelligence and Statistics",
    "pages": "435--444",
    "year": "2016",
}
_KUZBORSKIJ_2024 = {
    "author": "Ilja Kuzborskij and Kwang-Sung Jun and Yulian Wu and Kyoungseok Jang and Francesco Orabona",
    "title": "Better-than-{KL} {PAC-Bayes} bounds",
    "booktitle": "Proceedings of Thirty Seventh Conference on Learning Theory",
    "pages": "3325--3352",
    "year": "2024",
}

_ONE_SIDED_KL = r"""For one predictor, let $H$ be $n$ times the $\mathrm{kl}$ divergence from its empirical
risk to its true risk where that is the larger, and $0$ otherwise. This is convex in the two risks, and by the
Chernoff--Hoeffding bound $\Pr(H > u) \leq e^{-u}$ for $u \geq 0$. """
_TEMPERING = r"""So $\mathbb{E}\, e^{s H} \leq 1/(1 - s)$. By Markov's inequality and the Donsker--Varadhan
inequality, with probability at least $1 - \delta$ the mean of $s H$ under every $Q$ is at most
$d + \log\frac{1}{(1 - s) \delta}$. It remains to apply Jensen's inequality."""

GERMAIN: PremiseLatex = {
    "name": r"the $\mathrm{kl}$ bound \cite[Theorem~20]{germain2015risk}",
    "definition": r"""Let
\[ \xi(n) = \sum_{k=0}^n \binom{n}{k} \left(\frac{k}{n}\right)^k \left(1 - \frac{k}{n}\right)^{n-k}
= \sum_{j=0}^n \frac{n!}{(n-j)!\, n^j}. \]""",
    "ceilings": [
        r"This is \cite[Lemma~19]{germain2015risk}.",
        r"""We derive this from Ramanujan's $\theta(n)$, which is at least $1/3$ and is defined by
$e^n/2 = \sum_{k<n} n^k/k! + \theta(n)\, n^n/n!$. By Stirling's inequality,
\[ \xi(n) = \frac{n!\, e^n}{2 n^n} + 1 - \theta(n) \leq \sqrt{\frac{\pi n}{2}}\, e^{1/(12 n)}
+ \frac{2}{3}, \]
and $\sqrt{\pi n/2}\, (e^{1/(12 n)} - 1)$ decreases in $n$ from a value below $2/15$.""",
    ],
    "sources": {"germain2015risk": _GERMAIN_2015},
}
CATONI_2007: PremiseLatex = {
    "name": "Catoni's bound",
    "argument": r"""This is \cite[Theorem~1.2.6]{catoni2007pac}, at the inverse temperature $n C$. It extends
from the zero-one loss because, by convexity, a loss in $[0, 1]$ has a Laplace transform no larger than that
of a Bernoulli variable with the same mean.""",
    "sources": {"catoni2007pac": _CATONI_2007},
}
SUB_GAUSSIAN: PremiseLatex = {
    "name": "the sub-Gaussian bound",
    "argument": r"This is \cite[Theorem~4.1]{alquier2016properties}, at the inverse temperature $n \lambda$.",
    "sources": {"alquier2016properties": _ALQUIER_2016},
}
SUB_GAMMA: PremiseLatex = {
    "name": "the sub-gamma bound",
    "argument": r"""We derive this directly. Let $s = u/\mathrm{scale}$, let $\psi$ be the assumed bound on
the cumulant at $s$, and let $G$ be a predictor's true risk minus its empirical risk. By independence,
$\mathbb{E}\, e^{n s G} \leq e^{n \psi}$. By Markov's inequality, with probability at least $1 - \delta$ the
mean of $e^{n s G}$ under $P$ is at most $e^{n \psi}/\delta$. The Donsker--Varadhan inequality then gives
\[ n s\, (R(Q) - x) \leq d + \log\frac{1}{\delta} + n \psi \]
for every $Q$, and it remains to divide by $n s$.""",
}
ALQUIER_GUEDJ: PremiseLatex = {
    "name": "the bound of Alquier and Guedj",
    "argument": r"""This is \cite[Theorem~1 and Proposition~4 of the preprint]{alquier2018simpler}, since
a loss in $[0, 1]$ has variance at most $1/4$.""",
    "sources": {"alquier2018simpler": _ALQUIER_2018},
}
RENYI: PremiseLatex = {
    "name": r"the R\'enyi bound",
    "argument": r"""Let $s = \alpha/(\alpha - 1)$. Let $\Delta(q, p)$ be $\mathrm{kl}(q, p)$ for $q < p$ and
$0$ otherwise, which is convex. By \cite[Theorem~9]{begin2016pac}, with probability at least $1 - \delta$
every $Q$ has $\Delta(x, R(Q)) \leq d^{1/\alpha} (I/\delta)^{1/s}$, where $I$ bounds the $s$-th moment of
$\Delta$ at the empirical and true risks of any one predictor. We derive such an $I$. By the
Chernoff--Hoeffding bound, $\Pr(n \Delta > u) \leq e^{-u}$ for $u \geq 0$, and so
\[ \mathbb{E}\, (n \Delta)^s \leq \int_0^\infty s u^{s-1} e^{-u} \,\mathrm{d}u = \Gamma(s + 1). \]
Hence $I = \Gamma(s + 1)/n^s$ will do.""",
    "sources": {"begin2016pac": _BEGIN_2016},
}
TOTAL_VARIATION: PremiseLatex = {
    "name": "the total variation bound",
    "argument": r"""We derive this directly. The prior does not depend on the sample, so by the
Chernoff--Hoeffding bound, with probability at least $1 - \delta$,
\[ R(P) \leq \mathrm{kl}^{-1}\left(x_P, \frac{\log(1/\delta)}{n}\right), \]
where $x_P$ is the empirical risk of $P$. The means under $P$ and $Q$ of a function into $[0, 1]$ differ by at
most the total variation distance $d$. So $R(Q) \leq d + R(P)$ and $x_P \leq \min(1, x + d)$, and
$\mathrm{kl}^{-1}$ does not decrease in its first argument.""",
}
ZCP: PremiseLatex = {
    "name": "the ZCP bound",
    "argument": r"This is \cite[Theorem~8]{kuzborskij2024better}, restated at the confidence $1 - \delta$.",
    "sources": {"kuzborskij2024better": _KUZBORSKIJ_2024},
}
TEMPERED_KL: PremiseLatex = {
    "name": r"the tempered $\mathrm{kl}$ bound",
    "argument": "We derive this directly. " + _ONE_SIDED_KL + _TEMPERING,
}
SHIFTED_RENYI: PremiseLatex = {
    "name": r"the shifted R\'enyi bound",
    "argument": r"We derive this directly. Let $s = \alpha/(\alpha - 1)$. "
    + _ONE_SIDED_KL
    + r"""So the $s$-th moment of $\max(H - \tau, 0)$ is at most $\Gamma(s + 1)\, e^{-\tau}$. By the
inequalities of Markov and H\"older, with probability at least $1 - \delta$ the mean of $H$ under every $Q$ is
at most $\tau + d^{1/\alpha} (\Gamma(s + 1)\, e^{-\tau}/\delta)^{1/s}$. It remains to apply Jensen's
inequality.""",
}
TEMPERED_SUB_GAUSSIAN: PremiseLatex = {
    "name": "the tempered sub-Gaussian bound",
    "argument": r"""We derive this directly. Let $G$ be a predictor's true risk minus its empirical risk, and
let $H = n \max(G, 0)^2/(2\, \mathrm{variance})$, which is convex in $G$. By Chernoff's bound,
$\Pr(H > u) \leq e^{-u}$ for $u \geq 0$. """
    + _TEMPERING,
}
SECOND_MOMENT: PremiseLatex = {
    "name": "the second-moment bound",
    "argument": r"""We derive this from $e^{-u} \leq 1 - u + u^2/2$ for $u \geq 0$. It gives
$\log \mathbb{E}\, e^{s (\mathbb{E} \ell - \ell)} \leq s^2 m_2/2$ for $s > 0$, so
\cite[Theorem~4.1]{alquier2016properties} applies at the inverse temperature $n \lambda$.""",
    "sources": {"alquier2016properties": _ALQUIER_2016},
}
FINITE_VARIANCE: PremiseLatex = {
    "name": "the finite-variance bound",
    "argument": r"""This is a case of \cite[Theorem~1 of the preprint]{alquier2018simpler}: the gap between a
predictor's true and empirical risks has a second moment of at most $v/n$, and the inequalities of Markov and
of Cauchy and Schwarz give the bound.""",
    "sources": {"alquier2018simpler": _ALQUIER_2018},
}
