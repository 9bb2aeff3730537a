(** The functions and the assumptions on the loss that a statement may use, beyond Coq's standard library.

    Coq's functions are total: ln 0 = 0, u / 0 = 0, and the root of a negative number is 0. Each function here
    has its usual value only on the domain that its comment gives. *)

From Coq Require Import Reals Rlogic Classical_Prop.
From PacBayes Require Import Validity.

(** u to the power v, for u > 0, or for u = 0 and v >= 0. Coq's own [Rpower 0 v] is 1. *)
Definition power (u v : R) : R := if Rlt_dec 0 u then exp (v * ln u) else if Req_EM_T v 0 then 1 else 0.

Definition floor (u : R) : R := IZR (Int_part u).

Definition ceil (u : R) : R := - floor (- u).

(** The least upper bound of a set that is bounded above and not empty. It is 0 for any other set. *)
Definition supremum (E : R -> Prop) : R :=
  match sig_not_dec (bound E /\ exists u, E u) with
  | left yes => let both := NNPP _ yes in proj1_sig (completeness E (proj1 both) (proj2 both))
  | right _ => 0
  end.

(** The binary KL divergence, for x in [0, 1] and p in (0, 1), or for p = x. *)
Definition kl (x p : R) : R := x * ln (x / p) + (1 - x) * ln ((1 - x) / (1 - p)).

(** The largest p in [x, 1] with kl x p <= c, for x in [0, 1] and c >= 0. For x < 1, kl x 1 is infinite but
    Coq's formula is finite, so p = 1 is left out. klinv 1 c is 1. *)
Definition klinv (x c : R) : R := supremum (fun p => p = x \/ x <= p < 1 /\ kl x p <= c).

(** The sum over j <= n of n! / ((n - j)! n^j), for n >= 1. *)
Definition xi (n : nat) : R := sum_f_R0 (fun j => fact n / (fact (n - j) * n ^ j)) n.

(** Euler's integral, for s > 0. Its integrand is positive, so it is the supremum over intervals [a, b]. *)
Definition Gamma (s : R) : R :=
  supremum (fun area =>
    exists a b (integrable : Riemann_integrable (fun u => power u (s - 1) * exp (- u)) a b),
    0 < a <= b /\ area = RiemannInt integrable).

(** The cumulant generating function of (true risk - loss), for one predictor. *)
Definition cumulant (P : problem) (h : predictor P) (s : R) : R :=
  ln (mean (data P) (fun z => exp (s * (mean (data P) (loss P h) - loss P h z)))).

(** The lower tail of every predictor's loss is sub-Gaussian. *)
Definition is_sub_gaussian (variance : R) (P : problem) : Prop :=
  forall h s, 0 < s -> cumulant P h s <= s ^ 2 * variance / 2.

(** The lower tail of every predictor's loss is sub-gamma, for scale > 0. *)
Definition is_sub_gamma (variance scale : R) (P : problem) : Prop :=
  forall h s, 0 < s < 1 / scale -> cumulant P h s <= s ^ 2 * variance / (2 * (1 - scale * s)).

(** Every predictor's loss has a variance of at most v. *)
Definition variance_at_most (v : R) (P : problem) : Prop :=
  forall h, mean (data P) (fun z => (loss P h z - mean (data P) (loss P h)) ^ 2) <= v.

(** Every predictor's loss has a mean square of at most m2. *)
Definition second_moment_at_most (m2 : R) (P : problem) : Prop :=
  forall h, mean (data P) (fun z => loss P h z ^ 2) <= m2.
